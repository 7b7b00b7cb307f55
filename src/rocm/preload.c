#include "rocm/preload.h"

#include "base/fork_guard.h"
#include "base/host_signals.h"
#include "rocm/stand_in.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

/* The components that are opened by name while a program runs, so that no DT_NEEDED shows them. */
static const struct {
	const char *component;
	bool by_old_plugins; /* by plugins that do not link to rocBLAS; the others by HIP */
} opened_later[] = {
	{ "hsa", false },      { "comgr", false },    { "rocblas", true }, { "hipblas", true },
	{ "hipblaslt", true }, { "hipsparse", true }, { "rocrand", true }, { "hiprand", true },
};

static bool needs(const struct closure_object *object, const char *prefix)
{
	FOR_EACH(name, object->elf.needed)
		if (text_after(*name, prefix))
			return true;
	return false;
}

static bool is_opened_later(const char *component, bool is_old_plugin)
{
	for (size_t i = 0; i < COUNT_OF(opened_later); i++)
		if (text_equal(component, opened_later[i].component))
			return is_old_plugin || !opened_later[i].by_old_plugins;
	return false;
}

bool preload_add_if_loadable(struct closure *closure, const char *path)
{
	size_t objects = closure->objects.count;
	size_t problems = closure->problems.count;
	int added = closure_add(closure, &closure->fs, path, NULL);

	if (added == 0 && closure->problems.count == problems)
		return true;
	closure->objects.count = objects;
	closure->problems.count = problems;
	return false;
}

int preload_plan(const rocstrap_context *ctx, struct pool *pool, const rocstrap_rocm *rocm,
		 const struct fs *where, const char *library, struct closure *closure,
		 rocstrap_error **err)
{
	closure_start(closure, ctx, pool, rocm);
	if (closure_add(closure, where, library, err) < 0)
		return -1;
	stand_ins_choose(closure);

	const struct closure_object *root = closure->objects.items[0];
	if (!rocm || !needs(root, "libamdhip64"))
		return pool_check(pool, err);

	bool is_old_plugin = !needs(root, "librocblas");
	/* The program may never ask for these, so one that cannot load stops nothing. */
	FOR_EACH(component, rocm->components)
		if (is_opened_later(component->name, is_old_plugin))
			preload_add_if_loadable(closure, component->path);
	return pool_check(pool, err);
}

struct loaded_query {
	const char *name;
	const char *path;
};

static int match_loaded(struct dl_phdr_info *info, size_t size, void *data)
{
	struct loaded_query *query = data;
	const char *rest = text_after(path_name(info->dlpi_name), query->name);

	(void)size;
	if (rest && (!*rest || *rest == '.'))
		query->path = info->dlpi_name;
	return query->path != NULL;
}

/* The path of a library of that name, or a longer version of it, in this process. */
static const char *loaded_path(const char *name)
{
	struct loaded_query query = { name, NULL };

	dl_iterate_phdr(match_loaded, &query);
	return query.path;
}

/* The path of another copy of the library that this process has loaded, of any version; or NULL. */
static const char *loaded_rival(struct pool *pool, const struct closure_object *object)
{
	const char *end = strstr(object->name, ".so") + strlen(".so");
	const char *loaded = loaded_path(pool_strndup(pool, object->name, end - object->name));
	struct stat status;

	if (!loaded || stat(loaded, &status) < 0)
		return NULL;
	if (status.st_dev == object->elf.device && status.st_ino == object->elf.inode)
		return NULL;
	return loaded;
}

static int check_one_rocm(const struct closure *closure, rocstrap_error **err)
{
	FOR_EACH(object, closure->objects) {
		if (!rocm_owns_library((*object)->name))
			continue;

		const char *rival = loaded_rival(closure->fs.pool, *object);
		if (rival)
			return error_set(
				err, CONFLICT,
				"A process gets one ROCm. Start a new one, or choose the ROCm that "
				"is loaded.",
				"this process has loaded %s already, so it cannot also use %s",
				rival, (*object)->path);
	}
	return pool_check(closure->fs.pool, err);
}

static int refuse(const struct closure *closure, const char *loader_error, rocstrap_error **err)
{
	const char *library = closure->objects.items[0]->path;
	struct pool *pool = closure->fs.pool;
	const char *with =
		closure->rocm ? pool_printf(pool, " with the ROCm at %s", closure->rocm->prefix)
			      : "";
	const char *remedy = "Run `rocstrap install` for a plugin and a ROCm that belong together; "
			     "`rocstrap doctor` says more.";

	if (closure->problems.count)
		return error_set(err, NOT_FOUND, remedy, "%s cannot load%s:%s", library, with,
				 closure_describe_all(pool, closure));
	return error_set(err, PLUGIN, remedy, "%s cannot load%s: %s", library, with, loader_error);
}

static int open_library(const struct closure *closure, const struct closure_object *object,
			void **handle, rocstrap_error **err)
{
	struct host_signals signals;

	host_signals_save(&signals);
	/* Lazily, since plugins import symbols that an older libstdc++ lacks and that they may
	 * never call. */
	*handle = dlopen(object->path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
	if (!*handle)
		return refuse(closure, dlerror(), err);
	host_signals_restore(&signals, *handle);
	return host_signals_guard(*handle, err);
}

static bool needs_preloading(const struct closure_object *object)
{
	return object->source != SOURCE_SYSTEM && !loaded_path(object->name);
}

/* Guards ROCm's libraries and the LLVM behind comgr where the loader or the host opened them
 * instead of us. The system's other libraries are left alone, since the host may rely on them to
 * handle signals. */
static int guard_compilers(const struct closure *closure, rocstrap_error **err)
{
	FOR_EACH(entry, closure->objects) {
		const char *name = (*entry)->name;
		bool is_llvm = text_after(name, "libLLVM") || text_after(name, "libclang-cpp");
		void *handle;

		if (!is_llvm && !rocm_owns_library(name))
			continue;
		handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
		if (handle && host_signals_guard(handle, err) < 0)
			return -1;
	}
	return 0;
}

static int open_all(struct closure *closure, void **handle, rocstrap_error **err)
{
	const struct closure_object *root = closure->objects.items[0];
	closure_objects order = closure_load_order(closure);

	stand_ins_choose(closure);
	/* The loader would go on to find these in some other ROCm. Any other problem is its to
	 * judge. */
	FOR_EACH(problem, closure->problems)
		if (problem->fault == FAULT_UNREADABLE ||
		    (problem->fault == FAULT_MISSING && rocm_owns_library(problem->name)))
			return refuse(closure, "", err);
	if (check_one_rocm(closure, err) < 0)
		return -1;
	/* Dependencies first, so that the loader never searches for one of them. */
	FOR_EACH(entry, order) {
		void *dependency;

		if (*entry == root || !needs_preloading(*entry))
			continue;
		if (open_library(closure, *entry, &dependency, err) < 0)
			return -1;
	}
	if (stand_ins_open(closure, err) < 0)
		return -1;
	if (handle && open_library(closure, root, handle, err) < 0)
		return -1;
	return guard_compilers(closure, err);
}

int preload_open(struct closure *closure, void **handle, rocstrap_error **err)
{
	static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
	int result;

	if (closure->fs.sysroot)
		return error_set(err, UNSUPPORTED, "Leave out the sysroot.",
				 "nothing below a sysroot is ever loaded");
	/* A child that another thread forks meanwhile would find the lock taken, and the libraries
	 * half loaded. */
	if (fork_guard_enter(err) < 0)
		return -1;
	pthread_mutex_lock(&one_at_a_time);
	result = open_all(closure, handle, err);
	pthread_mutex_unlock(&one_at_a_time);
	fork_guard_leave();
	return result;
}
