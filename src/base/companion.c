#include "base/companion.h"

#include "build.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>

#define HELPER "rocstrap-helper"

/* The shared library that holds this code; empty in a program. It is resolved at load, since the
 * loader may have been given a relative path and the host may change directory later. */
static char own_file[PATH_MAX];

__attribute__((constructor)) static void remember_own_file(void)
{
	struct link_map *map = NULL;
	Dl_info info;

	if (!dladdr1(own_file, &info, (void **)&map, RTLD_DL_LINKMAP))
		return;
	/* The main program's entry has no name. */
	if (!*map->l_name)
		return;
	if (!realpath(map->l_name, own_file))
		*own_file = '\0';
}

static const char *find_in(struct pool *pool, const char *base, const char *relative,
			   const char *name)
{
	return fs_realpath(HOST_FS(pool), pool_printf(pool, "%s/%s/%s", base, relative, name));
}

/* `self` is the file that this code is in, or NULL if that is unknown. */
static const char *search_helper(struct pool *pool, const char *self)
{
	/* The build tree, then an installed command, then an installed library. */
	static const char *const relative[] = { ".", LIBEXEC_FROM_BINDIR, LIBEXEC_FROM_LIBDIR };

	for (size_t i = 0; self && i < COUNT_OF(relative); i++) {
		const char *path = find_in(pool, path_parent(pool, self), relative[i], HELPER);

		if (path)
			return path;
	}
	return fs_realpath(HOST_FS(pool), LIBEXEC_DIR "/" HELPER);
}

int companion_helper(const rocstrap_context *ctx, struct pool *pool, const char **path,
		     rocstrap_error **err)
{
	const struct fs *fs = HOST_FS(pool);
	const char *self = *own_file ? own_file : fs_realpath(fs, "/proc/self/exe");

	*path = context_variable(ctx, "ROCSTRAP_HELPER");
	if (*path && !fs_is_file(fs, *path))
		return error_set(err, NOT_FOUND, "Correct ROCSTRAP_HELPER, or unset it.",
				 "ROCSTRAP_HELPER names %s, which is not a file", *path);
	if (!*path)
		*path = search_helper(pool, self);
	if (pool_check(pool, err) < 0)
		return -1;
	if (!*path)
		return error_set(err, NOT_FOUND,
				 "Reinstall rocstrap, or set ROCSTRAP_HELPER to the helper's path.",
				 "cannot find " HELPER " beside %s or in " LIBEXEC_DIR,
				 self ? self : "this program");
	return 0;
}

/* In the build tree the file lies beside the helper. Once installed, it lies at `installed_in`,
 * relative to the helper's directory. */
static int find_near_helper(const rocstrap_context *ctx, struct pool *pool, const char *name,
			    const char *installed_in, const char **path, rocstrap_error **err)
{
	const char *helper;

	if (companion_helper(ctx, pool, &helper, err) < 0)
		return -1;

	const char *directory = path_parent(pool, helper);
	*path = find_in(pool, directory, ".", name);
	if (!*path)
		*path = find_in(pool, directory, installed_in, name);
	if (pool_check(pool, err) < 0)
		return -1;
	if (!*path)
		return error_set(err, NOT_FOUND, "Reinstall rocstrap.",
				 "cannot find the %s that belongs to %s", name, helper);
	return 0;
}

int companion_command(const rocstrap_context *ctx, struct pool *pool, const char **path,
		      rocstrap_error **err)
{
	return find_near_helper(ctx, pool, "rocstrap", BINDIR_FROM_LIBEXEC, path, err);
}

int companion_keeper(const rocstrap_context *ctx, struct pool *pool, const char **path,
		     rocstrap_error **err)
{
	static const rocstrap_context no_variables;

	if (companion_command(&no_variables, pool, path, NULL) == 0)
		return 0;
	return companion_command(ctx, pool, path, err);
}

int companion_inert_library(const rocstrap_context *ctx, struct pool *pool, const char **path,
			    rocstrap_error **err)
{
	return find_near_helper(ctx, pool, "librocstrap-inert.so", ".", path, err);
}

int companion_drop_in(const rocstrap_context *ctx, struct pool *pool, const char **path,
		      rocstrap_error **err)
{
	return find_near_helper(ctx, pool, DROP_IN_FILE, ".", path, err);
}

int companion_jax_library(const rocstrap_context *ctx, struct pool *pool, const char **path,
			  rocstrap_error **err)
{
	static const rocstrap_context no_variables;

	if (find_near_helper(&no_variables, pool, "librocstrap-jax.so", ".", path, NULL) == 0)
		return 0;
	return find_near_helper(ctx, pool, "librocstrap-jax.so", ".", path, err);
}

const char *companion_bundled_library(const rocstrap_context *ctx, struct pool *pool,
				      const char *name)
{
	/* A copy of the start-up hook has no helper near it, and carries its own. */
	const char *path = *own_file ? find_in(pool, path_parent(pool, own_file), ".", name) : NULL;

	if (path)
		return path;
	if (find_near_helper(ctx, pool, name, "../../lib/rocstrap", &path, NULL) < 0)
		return NULL;
	return path;
}

const char *companion_python(const rocstrap_context *ctx, struct pool *pool)
{
	const char *helper;
	const char *package;
	const char *python;

	if (companion_helper(ctx, pool, &helper, NULL) < 0)
		return NULL;
	package = strstr(helper, "/site-packages/rocstrap/_native/");
	if (!package)
		return NULL;

	const char *lib = path_parent(pool, pool_strndup(pool, helper, package - helper));
	/* Its link stays unresolved, since Python finds its environment by the path that started
	 * it. */
	python = path_join(pool, path_parent(pool, lib), "bin/python3");
	return fs_is_file(HOST_FS(pool), python) ? python : NULL;
}
