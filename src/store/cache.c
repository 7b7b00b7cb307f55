#include "store/cache.h"

#include "base/draft.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define LIMIT_VARIABLE "ROCSTRAP_CACHE_MB"
#define MAGIC "# rocstrap cache entry 1\n"
/* The folder may be a link to one of the user's, and other tools name files by bare hashes. */
#define SUFFIX ".rocstrap"

enum {
	MEGABYTE = 1000 * 1000,
	USUAL_LIMIT_MB = 2000,
	LIMIT_MB_MAX = 1000 * 1000 * 1000,
	ENTRIES_MAX = 4096,
	UNUSED_SECONDS = 30 * 24 * 3600,
	/* No writer takes this long, so an older draft is a dead one's. */
	DRAFT_SECONDS = 3600,
};

struct entry_header {
	char magic[sizeof MAGIC - 1];
	char checksum[SHA256_DIGITS];
	char newline;
};

struct listed_entry {
	const char *path;
	uint64_t size;
	struct timespec used;
	bool is_draft;
};

typedef ARRAY(struct listed_entry) entry_list;

static int read_choices(const rocstrap_context *ctx, struct pool *pool, struct cache *cache,
			rocstrap_error **err)
{
	const char *choice = context_variable(ctx, CACHE_VARIABLE);
	const char *limit = context_variable(ctx, LIMIT_VARIABLE);
	uint64_t megabytes = USUAL_LIMIT_MB;
	bool is_number = !limit || text_to_u64(text_trim(pool, limit), 10, &megabytes);

	if (choice && !text_to_switch(text_trim(pool, choice), &cache->is_on))
		return error_set(err, USAGE, "Set it to on or off. ROCSTRAP_HOME moves the cache.",
				 CACHE_VARIABLE " cannot be '%s'", choice);
	if (!is_number || megabytes > LIMIT_MB_MAX)
		return error_set(err, USAGE, "Set it to a whole number of megabytes, such as 500.",
				 LIMIT_VARIABLE " cannot be '%s'", limit);
	cache->limit = megabytes * MEGABYTE;
	if (!megabytes)
		cache->is_on = false;
	return 0;
}

int cache_locate(const rocstrap_context *ctx, const struct store *store, struct pool *pool,
		 struct cache *cache, rocstrap_error **err)
{
	*cache = (struct cache){ .is_on = true };
	if (read_choices(ctx, pool, cache, err) < 0)
		return -1;
	if (store->home)
		cache->directory = store_path(store, pool, STORE_CACHE, NULL);
	return pool_check(pool, err);
}

/* Closes this user's directory to others. False if it is absent or not theirs. A link is followed,
 * since people move caches to larger disks. */
static bool make_private(const char *directory)
{
	struct stat status;

	if (!directory || stat(directory, &status) < 0 || !S_ISDIR(status.st_mode))
		return false;
	if (status.st_uid != geteuid())
		return false;
	/* Entries hold programs' constants, so a `chmod -R a+rX` of the store is taken back here.
	 */
	if (status.st_mode & (S_IRWXG | S_IRWXO))
		return chmod(directory, status.st_mode & S_IRWXU) == 0;
	return true;
}

/* Whether the path, or else the nearest directory above it that exists, belongs to this user. */
static bool lies_in_our_own(struct pool *pool, const char *path)
{
	struct stat status;

	while (stat(path, &status) < 0) {
		if (errno != ENOENT || strlen(path) <= 1)
			return false;
		path = path_parent(pool, path);
	}
	/* Such as /tmp, where everybody has a right to a folder. */
	if (status.st_mode & S_ISVTX)
		return true;
	return status.st_uid == geteuid();
}

bool cache_prepare(const struct cache *cache)
{
	const char *parent;
	AUTO_POOL(pool);

	if (!cache->directory)
		return false;
	if (make_private(cache->directory))
		return true;
	parent = path_parent(pool, cache->directory);
	/* Under sudo, a directory of root's would shut the store's owner out for good. */
	if (geteuid() == 0 && !lies_in_our_own(pool, parent))
		return false;
	if (directory_make(parent, NULL) < 0)
		return false;
	mkdir(cache->directory, S_IRWXU);
	return make_private(cache->directory);
}

bool cache_is_writable(const struct cache *cache)
{
	return make_private(cache->directory) && access(cache->directory, W_OK) == 0;
}

static const char *entry_path(const struct cache *cache, struct pool *pool,
			      const struct sha256_text *key)
{
	return pool_printf(pool, "%s/%s" SUFFIX, cache->directory, key->digits);
}

/* The checksum covers the key, so that an entry under another's name counts as damaged. */
static struct entry_header header_for(const struct sha256_text *key, const void *data, size_t size)
{
	struct entry_header header = { .newline = '\n' };
	struct sha256 hash = sha256_start();
	struct sha256_text checksum;

	sha256_add(&hash, key->digits, SHA256_DIGITS);
	sha256_add(&hash, data, size);
	checksum = sha256_finish(&hash);
	memcpy(header.magic, MAGIC, sizeof header.magic);
	memcpy(header.checksum, checksum.digits, sizeof header.checksum);
	return header;
}

/* The size of the bytes after the header; 0 for a file that cannot be an entry of ours. */
static size_t content_size(const struct cache *cache, int fd)
{
	struct stat status;
	uint64_t size;

	if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
		return 0;
	if (status.st_mode & (S_IWGRP | S_IWOTH))
		return 0;
	size = status.st_size;
	if (size < sizeof(struct entry_header) || size > cache->limit)
		return 0;
	return size - sizeof(struct entry_header);
}

const void *cache_get(const struct cache *cache, struct pool *pool, const struct sha256_text *key,
		      size_t *size)
{
	struct entry_header stored, expected;
	AUTO_CLOSE int fd = -1;
	const char *path;
	void *data;

	if (!make_private(cache->directory))
		return NULL;
	path = entry_path(cache, pool, key);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	*size = content_size(cache, fd);
	if (!*size || file_read_at(fd, &stored, sizeof stored, 0) < 0)
		return NULL;
	data = pool_try_alloc(pool, *size);
	if (!data || file_read_at(fd, data, *size, sizeof stored) < 0)
		return NULL;
	expected = header_for(key, data, *size);
	if (memcmp(&stored, &expected, sizeof stored) != 0)
		return NULL;
	/* Trimming goes by this time, since many filesystems keep no time of access. */
	futimens(fd, NULL);
	return data;
}

/* A write past `ulimit -f` would end the process. */
static bool may_write(const struct cache *cache, uint64_t size)
{
	struct rlimit most;

	if (size > cache->limit || !cache_is_writable(cache))
		return false;
	return getrlimit(RLIMIT_FSIZE, &most) == 0 && size <= most.rlim_cur;
}

static bool write_entry(const char *path, const struct entry_header *header, const void *data,
			size_t size)
{
	AUTO_DRAFT(draft);

	if (draft_start(&draft, path, DRAFT_OURS, NULL) < 0)
		return false;
	if (fchmod(draft.fd, S_IRUSR | S_IWUSR) < 0)
		return false;
	if (file_write_all(draft.fd, header, sizeof *header) < 0)
		return false;
	if (file_write_all(draft.fd, data, size) < 0)
		return false;
	return draft_publish(&draft, NULL) == 0;
}

bool cache_put(const struct cache *cache, const struct sha256_text *key, const void *data,
	       size_t size)
{
	struct cache_trimmed trimmed;
	struct entry_header header;
	AUTO_POOL(pool);

	if (!may_write(cache, sizeof header + size))
		return false;
	header = header_for(key, data, size);
	if (!write_entry(entry_path(cache, pool, key), &header, data, size))
		return false;
	cache_trim(cache, 0, &trimmed, NULL);
	return true;
}

static int newest_first(const void *one, const void *other)
{
	const struct timespec *first = &((const struct listed_entry *)one)->used;
	const struct timespec *second = &((const struct listed_entry *)other)->used;

	if (first->tv_sec != second->tv_sec)
		return first->tv_sec > second->tv_sec ? -1 : 1;
	return (int)(second->tv_nsec - first->tv_nsec);
}

/* An entry is named by its key and SUFFIX. A draft adds a dot and a random part. */
static bool is_our_name(const char *name)
{
	if (strspn(name, "0123456789abcdef") != SHA256_DIGITS)
		return false;
	return text_matches(name + SHA256_DIGITS, SUFFIX "|" SUFFIX ".????????????????");
}

static int list_entries(const struct cache *cache, struct pool *pool, entry_list *entries,
			rocstrap_error **err)
{
	string_list names;

	if (directory_list(pool, cache->directory, &names, err) < 0)
		return -1;
	FOR_EACH(name, names) {
		struct listed_entry entry = { .path = path_join(pool, cache->directory, *name) };
		struct stat status;

		/* Another process may have removed it since the listing. */
		if (!is_our_name(*name) || lstat(entry.path, &status) < 0)
			continue;
		if (S_ISDIR(status.st_mode))
			continue;
		entry.size = status.st_size;
		entry.used = status.st_mtim;
		entry.is_draft = !text_equal(*name + SHA256_DIGITS, SUFFIX);
		ARRAY_ADD(pool, entries, entry);
	}
	ARRAY_SORT(entries, newest_first);
	return pool_check(pool, err);
}

/* Entries come newest first. One that stays is added to *kept. */
static bool stays(const struct cache *cache, const struct listed_entry *entry, unsigned flags,
		  struct cache_trimmed *kept)
{
	time_t age = time(NULL) - entry->used.tv_sec;

	if (entry->is_draft)
		return age < DRAFT_SECONDS;
	if ((flags & CACHE_TRIM_ALL) || age >= UNUSED_SECONDS)
		return false;
	if (kept->entries == ENTRIES_MAX || entry->size > cache->limit - kept->bytes)
		return false;
	kept->entries++;
	kept->bytes += entry->size;
	return true;
}

/* Another user's cache, in a store that several share, is theirs to trim. */
static bool has_nothing_of_ours(const struct cache *cache)
{
	struct stat status;

	if (!cache->directory)
		return true;
	if (stat(cache->directory, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR;
	if (!S_ISDIR(status.st_mode))
		return true;
	return status.st_uid != geteuid() && access(cache->directory, R_OK) < 0;
}

int cache_trim(const struct cache *cache, unsigned flags, struct cache_trimmed *trimmed,
	       rocstrap_error **err)
{
	struct cache_trimmed kept = { 0 };
	entry_list entries = { 0 };
	AUTO_POOL(pool);

	*trimmed = (struct cache_trimmed){ 0 };
	if (has_nothing_of_ours(cache))
		return 0;
	if (list_entries(cache, pool, &entries, err) < 0)
		return -1;
	FOR_EACH(entry, entries) {
		if (stays(cache, entry, flags, &kept))
			continue;
		trimmed->entries++;
		trimmed->bytes += entry->size;
		if (flags & CACHE_TRIM_DRY_RUN)
			continue;
		if (unlink(entry->path) < 0 && errno != ENOENT)
			return error_from_errno(err, errno, "cannot remove %s", entry->path);
	}
	return 0;
}
