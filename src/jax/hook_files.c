/* Writing the hook's files, and reading back what it was given. */
#include "base/companion.h"
#include "base/file.h"
#include "base/scratch.h"
#include "jax/hook.h"
#include "rocm/elf_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define CHOICE_FILE "choice"
#define LIBRARY_FILE "librocstrap-jax.so"
/* ROCm 7 needs it and slim systems lack it. The hook has it if this installation carries it. */
#define ATOMIC_FILE "libatomic.so.1"
/* A folder that has lost its __init__.py still imports, so the line asks for a name from it. */
#define PTH_LINE "import " JAX_HOOK_PACKAGE "; " JAX_HOOK_PACKAGE ".Watcher\n"

enum {
	CHOICE_BYTES_MAX = 64 << 10,
	LIBRARY_BYTES_MAX = 256 << 20,
};

/* In the order in which they are put in place. */
static const char *const package_files[] = { LIBRARY_FILE, "jax.py", "__init__.py", CHOICE_FILE };

/* From src/resources. */
extern const char resource_hook_init_py[];
extern const char resource_hook_jax_py[];
extern const char resource_hook_sitecustomize_py[];

static int write_text(struct pool *pool, const char *directory, const char *name, const char *text,
		      rocstrap_error **err)
{
	const char *path = path_join(pool, directory, name);

	if (pool_check(pool, err) < 0)
		return -1;
	return file_replace(path, text, strlen(text), true, err);
}

static int copy_library(struct pool *pool, const char *library, const char *package,
			const char *name, rocstrap_error **err)
{
	const char *copy = path_join(pool, package, name);
	char *bytes;
	size_t size;

	if (file_read(pool, library, LIBRARY_BYTES_MAX, &bytes, &size, err) < 0)
		return -1;
	if (pool_check(pool, err) < 0)
		return -1;
	return file_replace(copy, bytes, size, true, err);
}

static int write_package(const rocstrap_context *ctx, struct pool *pool, const char *library,
			 const char *package, rocstrap_error **err)
{
	const char *atomic = companion_bundled_library(ctx, pool, ATOMIC_FILE);

	if (pool_check(pool, err) < 0)
		return -1;
	if (directory_make(package, err) < 0)
		return -1;
	if (copy_library(pool, library, package, LIBRARY_FILE, err) < 0)
		return -1;
	if (atomic && copy_library(pool, atomic, package, ATOMIC_FILE, err) < 0)
		return -1;
	if (write_text(pool, package, "jax.py", resource_hook_jax_py, err) < 0)
		return -1;
	return write_text(pool, package, "__init__.py", resource_hook_init_py, err);
}

static int move_file(struct pool *pool, const char *staged, const char *package, const char *name,
		     rocstrap_error **err)
{
	const char *from = path_join(pool, staged, name);
	const char *to = path_join(pool, package, name);

	if (pool_check(pool, err) < 0)
		return -1;
	if (rename(from, to) < 0)
		return error_from_errno(err, errno, "cannot put %s in place", to);
	return 0;
}

/* File by file, since overlayfs cannot rename a directory of an image, and NFS cannot swap two. */
static int move_package(struct pool *pool, const char *staged, const char *package,
			rocstrap_error **err)
{
	bool has_atomic = fs_exists(HOST_FS(pool), path_join(pool, staged, ATOMIC_FILE));

	if (directory_make(package, err) < 0)
		return -1;
	if (has_atomic && move_file(pool, staged, package, ATOMIC_FILE, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(package_files); i++)
		if (move_file(pool, staged, package, package_files[i], err) < 0)
			return -1;
	return file_sync(package, err);
}

int jax_hook_install(const rocstrap_context *ctx, struct pool *pool, const char *site,
		     const struct jax_choice *choice, rocstrap_error **err)
{
	const char *package = path_join(pool, site, JAX_HOOK_PACKAGE);
	AUTO_SCRATCH const char *scratch = NULL;
	struct jax_choice recorded = *choice;
	const char *library, *staged;
	struct store store;

	if (!recorded.home && store_open(ctx, pool, &store, NULL) == 0)
		recorded.home = store.home;
	if (companion_jax_library(ctx, pool, &library, err) < 0)
		return -1;
	if (scratch_make(pool, site, &scratch, err) < 0)
		return -1;
	staged = path_join(pool, scratch, JAX_HOOK_PACKAGE);
	if (write_package(ctx, pool, library, staged, err) < 0)
		return -1;
	if (write_text(pool, staged, CHOICE_FILE, jax_choice_text(pool, &recorded), err) < 0)
		return -1;

	HOLD_SIGNALS();
	if (move_package(pool, staged, package, err) < 0)
		return -1;
	return write_text(pool, site, JAX_HOOK_PTH, PTH_LINE, err);
}

int jax_hook_remove(struct pool *pool, const char *site, rocstrap_error **err)
{
	const char *pth = path_join(pool, site, JAX_HOOK_PTH);
	const char *package = path_join(pool, site, JAX_HOOK_PACKAGE);

	if (pool_check(pool, err) < 0)
		return -1;
	/* In this order, so that Python is never told to import what is gone. */
	if (directory_remove(pth, err) < 0)
		return -1;
	return directory_remove(package, err);
}

int jax_hook_read(const struct fs *fs, const char *site, bool *present, struct jax_choice *choice,
		  rocstrap_error **err)
{
	struct pool *pool = fs->pool;
	const char *path = path_join(pool, site, JAX_HOOK_PACKAGE "/" CHOICE_FILE);
	const char *text;
	mode_t kind;

	*choice = (struct jax_choice){ 0 };
	*present = false;
	if (fs_kind_checked(fs, path_join(pool, site, JAX_HOOK_PTH), &kind, err) < 0)
		return -1;
	if (!kind)
		return pool_check(pool, err);
	*present = true;
	if (fs_read_checked(fs, path, CHOICE_BYTES_MAX, &text, err) < 0)
		return -1;
	if (!text)
		return error_set(err, FORMAT, JAX_HOOK_REMEDY, "%s is missing", path);
	if (jax_choice_parse(pool, text, choice, err) < 0)
		return error_prefix(err, "%s", path);
	return 0;
}

int jax_hook_check_whole(const struct fs *fs, const char *site, rocstrap_error **err)
{
	const char *package = path_join(fs->pool, site, JAX_HOOK_PACKAGE);

	for (size_t i = 0; i < COUNT_OF(package_files); i++) {
		const char *path = path_join(fs->pool, package, package_files[i]);
		mode_t kind;

		if (fs_kind_checked(fs, path, &kind, err) < 0)
			return -1;
		if (!kind)
			return error_set(err, FORMAT, JAX_HOOK_REMEDY, "%s is missing", path);
	}
	return 0;
}

/* A name that differs for each build of the hook. */
static int name_build(const rocstrap_context *ctx, struct pool *pool, const char **library,
		      const char **name, rocstrap_error **err)
{
	struct elf_file elf;
	const char *whole;

	if (companion_jax_library(ctx, pool, library, err) < 0)
		return -1;
	if (elf_read(HOST_FS(pool), *library, &elf, err) < 0)
		return -1;
	whole = pool_printf(pool, "%" PRIx64 "%s%s%s", elf.fingerprint, resource_hook_init_py,
			    resource_hook_jax_py, resource_hook_sitecustomize_py);
	*name = pool_printf(pool, "%016" PRIx64, text_hash(whole, strlen(whole)));
	return pool_check(pool, err);
}

static int fill_for_path(const rocstrap_context *ctx, struct pool *pool, const char *library,
			 const char *directory, rocstrap_error **err)
{
	const char *package = path_join(pool, directory, JAX_HOOK_PATH_PACKAGE);

	if (write_package(ctx, pool, library, package, err) < 0)
		return -1;
	/* With a file of that name in its way, Python writes no bytecode into the store. */
	if (write_text(pool, package, "__pycache__", "", err) < 0)
		return -1;
	if (write_text(pool, directory, "__pycache__", "", err) < 0)
		return -1;
	return write_text(pool, directory, "sitecustomize.py", resource_hook_sitecustomize_py, err);
}

static int make_for_path(const rocstrap_context *ctx, struct pool *pool, const char *library,
			 const char *directory, rocstrap_error **err)
{
	const char *parent = path_parent(pool, directory);
	AUTO_SCRATCH const char *scratch = NULL;
	const char *staged;

	if (pool_check(pool, err) < 0)
		return -1;
	if (directory_make(parent, err) < 0)
		return -1;
	if (scratch_make(pool, parent, &scratch, err) < 0)
		return -1;
	staged = path_join(pool, scratch, "hook");
	if (fill_for_path(ctx, pool, library, staged, err) < 0)
		return -1;
	if (rename(staged, directory) == 0)
		return 0;
	/* Many ranks may get here at once, and any one's copy will do. */
	if (errno == ENOTEMPTY || errno == EEXIST)
		return 0;
	return error_from_errno(err, errno, "cannot put %s in place", directory);
}

int jax_hook_publish(const rocstrap_context *ctx, struct pool *pool, const struct store *store,
		     const char **directory, rocstrap_error **err)
{
	const char *library, *name;

	if (name_build(ctx, pool, &library, &name, err) < 0)
		return -1;
	FOR_EACH(root, store->roots) {
		*directory = store_path_in(*root, pool, STORE_HOOKS, name);
		if (fs_is_directory(HOST_FS(pool),
				    path_join(pool, *directory, JAX_HOOK_PATH_PACKAGE)))
			return 0;
	}
	*directory = store_path(store, pool, STORE_HOOKS, name);
	return make_for_path(ctx, pool, library, *directory, err);
}
