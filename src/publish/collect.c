#include "publish/collect.h"

#include "archive/digest.h"
#include "base/file.h"
#include "base/scratch.h"
#include "net/spool.h"
#include "publish/stored_wheel.h"
#include "rocm/layout.h"
#include "rocm/stand_in.h"
#include "store/cache.h"
#include "store/python_plugins.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

struct collector {
	const struct transaction *transaction;
	const struct store *store;
	struct pool *pool;
	bool dry_run;
	struct collected *collected;

	/* All of these are read before anything is deleted. */
	string_list used; /* the hashes of the wheels that must stay */
	string_list wheels, urls, downloads, views;
};

/* The lists are taken as they stand: one may be for a site's environment, and this run may not have
 * been told of that site. */
static int add_python_plugins(struct collector *collector, rocstrap_error **err)
{
	struct pool *pool = collector->pool;
	string_list ids;

	if (store_list(collector->store, pool, STORE_PYTHON_PLUGINS, &ids, err) < 0)
		return -1;
	FOR_EACH(id, ids) {
		stored_python_plugin_list plugins;

		if (store_list_python_plugins(collector->store, pool, *id, &plugins, err) < 0)
			return -1;
		FOR_EACH(plugin, plugins)
			list_add(pool, &collector->used, plugin->sha256);
	}
	return 0;
}

/* A wheel that is missing from this list gets deleted, so it must be complete. */
static int list_used_wheels(struct collector *collector, rocstrap_error **err)
{
	const struct store *store = collector->store;
	struct pool *pool = collector->pool;
	string_list ids;

	if (store_list_pins(store, pool, &collector->used, err) < 0)
		return -1;
	if (store_list_environments(store, pool, &ids, err) < 0)
		return -1;
	FOR_EACH(id, ids) {
		struct environment environment;

		if (store_read_environment(store, pool, *id, &environment, err) < 0)
			return -1;
		list_extend(pool, &collector->used, environment.wheels);
	}
	return add_python_plugins(collector, err);
}

static int survey(struct collector *collector, rocstrap_error **err)
{
	const struct store *store = collector->store;
	struct pool *pool = collector->pool;

	if (list_used_wheels(collector, err) < 0)
		return error_prefix(err, "cannot tell which wheels are in use");
	if (store_list(store, pool, STORE_WHEELS, &collector->wheels, err) < 0)
		return -1;
	if (store_list(store, pool, STORE_URLS, &collector->urls, err) < 0)
		return -1;
	if (store_list(store, pool, STORE_DOWNLOADS, &collector->downloads, err) < 0)
		return -1;
	return store_list(store, pool, STORE_VIEWS, &collector->views, err);
}

static int discard(const struct collector *collector, const char *directory, rocstrap_error **err)
{
	const char *aside;

	if (collector->dry_run)
		return 0;
	if (transaction_set_aside(collector->transaction, collector->pool, directory, &aside, err) <
	    0)
		return -1;
	return directory_remove(aside, err);
}

static int collect_wheels(const struct collector *collector, rocstrap_error **err)
{
	FOR_EACH(hash, collector->wheels) {
		AUTO_ERROR *error = NULL;
		const char *directory;

		if (!is_sha256(*hash) || list_has(&collector->used, *hash))
			continue;
		directory = store_path(collector->store, collector->pool, STORE_WHEELS, *hash);
		if (stored_wheel_check_is_ours(directory, &error) < 0) {
			context_notify(collector->transaction->ctx, ROCSTRAP_NOTE, "left alone: %s",
				       rocstrap_error_message(error));
			continue;
		}
		collector->collected->wheels++;
		collector->collected->bytes += stored_wheel_sizes(directory).unpacked;
		if (discard(collector, directory, err) < 0)
			return -1;
	}
	return 0;
}

static void forget_urls(const struct collector *collector)
{
	FOR_EACH(key, collector->urls) {
		const char *link = store_path(collector->store, collector->pool, STORE_URLS, *key);
		const char *hash = file_read_link(collector->pool, link);

		if (is_sha256(hash) && !list_has(&collector->used, hash))
			unlink(link);
	}
}

/* A download whose lock is held belongs to a running install. */
static bool claim_download(const char *lock_path, int *lock)
{
	AUTO_ERROR *error = NULL;

	if (file_lock(lock_path, false, lock, &error) == 0)
		return *lock >= 0;
	/* Only a lock that does not exist needs space, and nobody holds such a one. */
	return rocstrap_error_code(error) == ROCSTRAP_ERROR_NO_SPACE;
}

static int collect_download(const struct collector *collector, const char *key,
			    rocstrap_error **err)
{
	struct pool *pool = collector->pool;
	const char *spool = store_path(collector->store, pool, STORE_DOWNLOADS, key);
	const char *data = pool_printf(pool, "%s.part", spool);
	const char *lock_path = store_download_lock(collector->store, pool, key);
	AUTO_CLOSE int lock = -1;
	struct stat status;

	if (!claim_download(lock_path, &lock))
		return 0;
	/* The file has holes where nothing has arrived yet, so its blocks count, not its size. */
	if (stat(data, &status) == 0) {
		collector->collected->downloads++;
		collector->collected->bytes += (uint64_t)status.st_blocks * DEV_BSIZE;
	}
	if (!collector->dry_run && unlink(data) < 0 && errno != ENOENT)
		return error_from_errno(err, errno, "cannot remove %s", data);
	if (!collector->dry_run)
		spool_remove(spool);
	if (lock >= 0)
		unlink(lock_path);
	return 0;
}

static int collect_downloads(const struct collector *collector, rocstrap_error **err)
{
	struct pool *pool = collector->pool;
	string_list keys = { 0 };

	/* Each download has several files, named KEY.SOMETHING. */
	FOR_EACH(name, collector->downloads)
		list_add_new(pool, &keys, pool_strndup(pool, *name, strcspn(*name, ".")));
	FOR_EACH(key, keys)
		if (is_sha256(*key) && collect_download(collector, *key, err) < 0)
			return -1;
	return 0;
}

/* A path that cannot be examined, as in another user's private folder, is not known to be gone. */
static bool is_gone(const char *path)
{
	if (access(path, F_OK) == 0)
		return false;
	return errno == ENOENT || errno == ENOTDIR;
}

/* Shells may still point at a view, so it is stale only when its bitcode and every library behind
 * it are gone. */
static bool is_stale_view(struct pool *pool, const char *view)
{
	const char *libraries = path_join(pool, view, "lib");
	string_list names;

	if (!fs_exists(HOST_FS(pool), path_join(pool, view, VIEW_MARKER)))
		return false;
	/* A login node shares the store with nodes whose ROCm it lacks. */
	if (view_is_from_elsewhere(view))
		return false;
	if (!is_gone(path_join(pool, view, "amdgcn/bitcode")))
		return false;
	if (directory_list(pool, libraries, &names, NULL) < 0)
		return is_gone(libraries);
	FOR_EACH(name, names) {
		const char *library = path_join(pool, libraries, *name);

		if (!text_matches(*name, "lib*.so*") || stand_in_is_at(HOST_FS(pool), library))
			continue;
		if (!is_gone(library))
			return false;
	}
	return true;
}

static int collect_views(const struct collector *collector, rocstrap_error **err)
{
	struct pool *pool = collector->pool;

	FOR_EACH(name, collector->views) {
		const char *view = store_path(collector->store, pool, STORE_VIEWS, *name);

		/* A finished view is named by a hash. */
		if (!text_matches(*name, "[0-9a-f]*") || !is_stale_view(pool, view))
			continue;
		collector->collected->views++;
		if (discard(collector, view, err) < 0)
			return -1;
	}
	return 0;
}

int collect_garbage(const struct transaction *transaction, bool dry_run,
		    struct collected *collected, rocstrap_error **err)
{
	AUTO_POOL(pool);
	AUTO_CLOSE int lock = -1;
	struct collector collector = {
		.transaction = transaction,
		.store = &transaction->store,
		.pool = pool,
		.dry_run = dry_run,
		.collected = collected,
	};

	*collected = (struct collected){ 0 };
	/* While the lock is held, nobody can pin a wheel or publish an environment. */
	if (transaction_lock(transaction, &lock, err) < 0)
		return -1;
	if (survey(&collector, err) < 0)
		return -1;
	if (collect_wheels(&collector, err) < 0)
		return -1;
	if (!dry_run)
		forget_urls(&collector);
	file_close(&lock);

	if (collect_downloads(&collector, err) < 0)
		return -1;
	return collect_views(&collector, err);
}

int collect_rejected_wheel(const struct transaction *transaction, const char *sha256,
			   rocstrap_error **err)
{
	AUTO_POOL(pool);
	AUTO_CLOSE int lock = -1;
	struct store own = store_without_site(&transaction->store, pool);
	struct collected collected = { 0 };
	struct collector collector = {
		.transaction = transaction, .store = &own, .pool = pool, .collected = &collected
	};

	if (transaction_lock(transaction, &lock, err) < 0)
		return -1;

	/* Ctrl-C now would leave the wheel until the next `gc`. */
	HOLD_SIGNALS();
	unlink(store_pin_path(pool, transaction->staging, sha256));
	if (survey(&collector, err) < 0)
		return -1;
	if (!list_has(&collector.wheels, sha256))
		return 0;
	collector.wheels = (string_list){ 0 };
	list_add(pool, &collector.wheels, sha256);
	return collect_wheels(&collector, err);
}

int collect_cache(const struct transaction *transaction, bool all, bool dry_run,
		  struct collected *collected, rocstrap_error **err)
{
	struct cache_trimmed trimmed;
	struct cache cache;
	unsigned flags = 0;
	AUTO_POOL(pool);

	if (all)
		flags |= CACHE_TRIM_ALL;
	if (dry_run)
		flags |= CACHE_TRIM_DRY_RUN;
	if (cache_locate(transaction->ctx, &transaction->store, pool, &cache, err) < 0)
		return -1;
	if (cache_trim(&cache, flags, &trimmed, err) < 0)
		return -1;
	collected->cache_entries += trimmed.entries;
	collected->bytes += trimmed.bytes;
	return 0;
}
