/* Finding a place for the view of a runtime's ROCm. */
#include "rocm/stand_in.h"
#include "rocm/view.h"
#include "runtime/runtime.h"
#include "store/hold.h"

#include <unistd.h>

/* A link or a loose mode may be another user's doing, so neither is followed or mended. */
static bool is_safe_from_others(const char *directory)
{
	struct stat status;

	if (lstat(directory, &status) < 0 || !S_ISDIR(status.st_mode))
		return false;
	return status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* Anyone can make names in /tmp, so the directory must prove to be ours. */
int runtime_private_cache(const rocstrap_context *ctx, struct pool *pool, const char **cache,
			  rocstrap_error **err)
{
	const char *base = context_variable(ctx, "TMPDIR");
	const char *name = pool_printf(pool, "rocstrap-views-%u", geteuid());

	*cache = path_absolute(pool, path_join(pool, base ? base : "/tmp", name));
	if (pool_check(pool, err) < 0)
		return -1;
	mkdir(*cache, 0700);
	if (is_safe_from_others(*cache))
		return 0;
	return error_set(
		err, PERMISSION, "Set ROCSTRAP_HOME or TMPDIR to a directory that you can write.",
		"there is no place for a view: neither the store nor %s is yours to write", *cache);
}

static int make_view(const rocstrap_runtime *runtime, struct pool *pool, const char **view,
		     rocstrap_error **err)
{
	const rocstrap_context *ctx = runtime->ctx;
	const rocstrap_rocm *rocm = runtime_rocm(runtime, pool);
	const char *cache;
	view_entries entries;

	if (!rocm)
		return error_set(err, NOT_FOUND,
				 "Run `rocstrap verify`, which says how to repair it.",
				 "environment %s has lost its ROCm", runtime->environment.id);
	if (view_design(ctx, pool, rocm, false, &entries, err) < 0)
		return -1;
	if (runtime->origin == ROCM_IN_STORE)
		view_take_in_compilers(&entries);
	if (stand_ins_link(ctx, pool, runtime->outside_rocm, runtime->plugin, &entries, err) < 0)
		return -1;
	if (ctx->view_cache)
		return view_cached(pool, &entries, ctx->view_cache, view, err);
	if (runtime->store.home) {
		cache = store_path(&runtime->store, pool, STORE_VIEWS, NULL);
		if (view_cached(pool, &entries, cache, view, NULL) == 0)
			return 0;
	}
	/* The store is read-only, or there is none. */
	if (runtime_private_cache(ctx, pool, &cache, err) < 0)
		return -1;
	return view_cached(pool, &entries, cache, view, err);
}

int runtime_view(const rocstrap_runtime *runtime, struct pool *pool, const char **view,
		 rocstrap_error **err)
{
	*view = NULL;
	if (hold_keep(runtime->hold_fd, err) < 0)
		return -1;
	switch (runtime->origin) {
	case ROCM_OUTSIDE_STORE:
		return make_view(runtime, pool, view, err);
	case ROCM_IN_STORE:
		/* Only the helper may change an environment, and nobody may change the site's. */
		if (view_is_outdated(runtime->environment.view))
			return make_view(runtime, pool, view, err);
		*view = runtime->environment.view;
		break;
	case ROCM_NONE:
		break;
	}
	return 0;
}
