#include "pjrt/identity.h"

#include "base/file.h"
#include "pjrt/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <time.h>

enum {
	PIECE = 128 << 10
};

/* How far apart two changes of a file must be for its times to differ. */
#define FINE_TICK_SECONDS 0.02
#define COARSE_TICK_SECONDS 2.0

static void add_time(struct sha256 *hash, struct timespec time)
{
	sha256_add_number(hash, time.tv_sec);
	sha256_add_number(hash, time.tv_nsec);
}

/* ROCm has gigabytes, so its files count by their size and time. Packages keep both, which lets the
 * nodes of a cluster share entries. */
static void add_file(struct sha256 *hash, const char *path)
{
	struct stat status = { 0 };

	stat(path, &status);
	sha256_add_text(hash, path);
	sha256_add_number(hash, status.st_size);
	add_time(hash, status.st_mtim);
}

static void add_component(struct sha256 *hash, const struct rocm_component *component,
			  struct pool *pool)
{
	string_list names = { 0 };

	sha256_add_text(hash, component->name);
	sha256_add_text(hash, component->version);
	if (!component->path)
		return;
	if (text_equal(component->name, "bitcode"))
		directory_read(pool, component->path, NULL, &names);
	list_sort(&names);
	sha256_add_number(hash, names.count);
	FOR_EACH(name, names)
		add_file(hash, path_join(pool, component->path, *name));
	if (!fs_is_directory(HOST_FS(pool), component->path))
		add_file(hash, component->path);
}

void identity_add_rocm(struct sha256 *hash, struct pool *pool, const rocstrap_rocm *rocm)
{
	if (!rocm)
		return;
	sha256_add_text(hash, rocm->version);
	FOR_EACH(component, rocm->components)
		add_component(hash, component, pool);
}

/* The links to the inert library lie in another scratch folder each time. */
static void add_library(struct sha256 *hash, struct pool *pool, const char *path)
{
	const char *real_path = fs_realpath(HOST_FS(pool), path);

	add_file(hash, real_path ? real_path : path);
}

static struct sha256_text hash_surroundings(const struct closure *closure)
{
	struct sha256 hash = sha256_start();

	/* The first object is the plugin itself. */
	sha256_add_number(&hash, closure->objects.count);
	for (size_t i = 1; i < closure->objects.count; i++) {
		const struct closure_object *object = closure->objects.items[i];

		sha256_add_text(&hash, object->name);
		sha256_add_number(&hash, object->elf.fingerprint);
		if (rocm_owns_library(object->name))
			add_library(&hash, closure->fs.pool, object->path);
	}
	identity_add_rocm(&hash, closure->fs.pool, closure->rocm);
	return sha256_finish(&hash);
}

int identity_take(const struct closure *closure, struct plugin_identity *identity,
		  rocstrap_error **err)
{
	const struct closure_object *plugin = closure->objects.items[0];

	identity->fd = open(plugin->path, O_RDONLY | O_CLOEXEC);
	if (identity->fd < 0 || fstat(identity->fd, &identity->status) < 0)
		return error_from_errno(err, errno, "cannot open %s", plugin->path);
	identity->fingerprint = plugin->elf.fingerprint;
	identity->surroundings = hash_surroundings(closure);
	return pool_check(closure->fs.pool, err);
}

/* No edit can keep the time of the last change, as it can keep the size and the time of the last
 * write. The device is left out, since each client of a network filesystem has its own number. */
static struct sha256_text key_of_digest(const rocstrap_plugin *plugin, const struct stat *status)
{
	struct sha256 hash = sha256_start();

	sha256_add_text(&hash, "the hash of a file");
	sha256_add_text(&hash, plugin->path);
	sha256_add_number(&hash, plugin->identity.fingerprint);
	sha256_add_number(&hash, status->st_ino);
	sha256_add_number(&hash, status->st_size);
	add_time(&hash, status->st_mtim);
	add_time(&hash, status->st_ctim);
	return sha256_finish(&hash);
}

/* Within a tick of the filesystem's clock, a second change would leave the same times. */
static bool has_settled(const struct stat *status)
{
	struct timespec changed = status->st_ctim;
	double tick = changed.tv_nsec ? FINE_TICK_SECONDS : COARSE_TICK_SECONDS;
	struct timespec now;
	double age;

	clock_gettime(CLOCK_REALTIME, &now);
	age = (double)(now.tv_sec - changed.tv_sec) + (double)(now.tv_nsec - changed.tv_nsec) / 1e9;
	return age > tick;
}

/* Gives the file's present status. A new link or mode changes that, but not the bytes. */
static int check_unchanged(const rocstrap_plugin *plugin, struct stat *status, rocstrap_error **err)
{
	const struct stat *loaded = &plugin->identity.status;

	if (fstat(plugin->identity.fd, status) < 0)
		return error_from_errno(err, errno, "cannot read %s", plugin->path);
	if (status->st_size == loaded->st_size &&
	    status->st_mtim.tv_sec == loaded->st_mtim.tv_sec &&
	    status->st_mtim.tv_nsec == loaded->st_mtim.tv_nsec)
		return 0;
	return error_set(err, CONFLICT, "Start the program again.",
			 "%s has changed since this process loaded it", plugin->path);
}

static int hash_file(const rocstrap_plugin *plugin, struct sha256_text *digest,
		     rocstrap_error **err)
{
	uint64_t size = plugin->identity.status.st_size;
	struct sha256 hash = sha256_start();
	struct stat status;
	AUTO_POOL(pool);
	char *piece = pool_alloc(pool, PIECE);

	if (!piece)
		return error_no_memory(err);
	for (uint64_t offset = 0; offset < size; offset += PIECE) {
		size_t length = MIN(PIECE, size - offset);

		if (file_read_at(plugin->identity.fd, piece, length, offset) < 0)
			return error_from_errno(err, errno, "cannot read %s", plugin->path);
		sha256_add(&hash, piece, length);
	}
	*digest = sha256_finish(&hash);
	return check_unchanged(plugin, &status, err);
}

static bool recall(const struct cache *cache, const struct sha256_text *key,
		   struct sha256_text *digest)
{
	size_t size = 0;
	AUTO_POOL(pool);
	const void *digits = cache_get(cache, pool, key, &size);

	if (!digits || size != SHA256_DIGITS)
		return false;
	*digest = (struct sha256_text){ { 0 } };
	memcpy(digest->digits, digits, size);
	return true;
}

/* Without a store to write, a compiled file should still start at once the second time. */
static void move_below_tmpdir(const rocstrap_context *ctx, struct pool *pool, struct cache *cache)
{
	if (runtime_private_cache(ctx, pool, &cache->directory, NULL) < 0)
		cache->directory = NULL;
}

static int find_digest(const rocstrap_plugin *plugin, struct sha256_text *digest,
		       rocstrap_error **err)
{
	struct sha256_text key;
	struct stat status;
	struct cache cache;
	bool worth_keeping;
	AUTO_POOL(pool);

	if (check_unchanged(plugin, &status, err) < 0)
		return -1;
	if (cache_locate(plugin->ctx, &plugin->store, pool, &cache, err) < 0)
		return -1;
	key = key_of_digest(plugin, &status);
	if (recall(&cache, &key, digest))
		return 0;
	/* A cache that is off is not made for this, but one that is there may hold it. */
	if (cache.is_on)
		cache_prepare(&cache);
	if (cache.is_on && !cache_is_writable(&cache)) {
		move_below_tmpdir(plugin->ctx, pool, &cache);
		if (recall(&cache, &key, digest))
			return 0;
	}
	worth_keeping = has_settled(&status);
	if (hash_file(plugin, digest, err) < 0)
		return -1;
	if (worth_keeping)
		cache_put(&cache, &key, digest->digits, SHA256_DIGITS);
	return 0;
}

int identity_digest(const rocstrap_plugin *plugin, struct sha256_text *digest, rocstrap_error **err)
{
	struct plugin_identity *identity = &((rocstrap_plugin *)plugin)->identity;

	if (identity->digest_known) {
		*digest = identity->digest;
		return 0;
	}
	if (find_digest(plugin, digest, err) < 0)
		return -1;
	if (!atomic_exchange(&identity->digest_claimed, true)) {
		identity->digest = *digest;
		identity->digest_known = true;
	}
	return 0;
}
