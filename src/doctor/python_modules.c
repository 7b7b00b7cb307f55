/* The Python plugin's modules, which need libraries that the plugin does not. JAX drops the
 * ImportError of such a module, and much later finds no handler for a call. */
#include "doctor/libraries.h"
#include "doctor/python.h"
#include "rocm/preload.h"
#include "rocm/stand_in.h"

#define CXX_RUNTIME "libstdc++.so.6"

struct module_exam {
	struct exam exam; /* with the runtime that this Python gets */
	const struct python_exam *subject;
	struct closure closure;
};

/* Whether the hook would find the library, which the loader by itself does not. */
static bool hook_would_find(const struct module_exam *modules, const char *name)
{
	const rocstrap_rocm *rocm = modules->exam.rocm;

	if (modules->subject->hook != HOOK_NONE || !rocm)
		return false;
	FOR_EACH(library, rocm->libraries)
		if (text_equal(path_name(*library), name))
			return true;
	return false;
}

static const char *remedy_for_rocm_library(const struct module_exam *modules, const char *name)
{
	const struct python_exam *subject = modules->subject;
	struct pool *pool = modules->exam.pool;
	const char *install = python_install_command(pool, subject->python.prefix);

	if (hook_would_find(modules, name))
		return pool_printf(pool, "%s  # or start Python with `rocstrap exec --`", install);
	/* `install --venv` leaves such an SDK as it is. */
	if (subject->verdict.own_sdk || python_has_sdk(&modules->exam, subject))
		return "Install this environment's rocm-sdk-libraries again, in the version of its "
		       "rocm-sdk-core and from the same index.";
	if (modules->exam.runtime && modules->exam.runtime->origin == ROCM_IN_STORE)
		return "Run `rocstrap verify`, which says how to repair the environment.";
	return pool_printf(pool, "%s  # or add the package that holds %s to this ROCm", install,
			   name);
}

static void report_problem(struct module_exam *modules, const struct closure_problem *problem)
{
	struct exam *exam = &modules->exam;
	struct library_verdict verdict = judge_library_problem(exam, &modules->closure, problem);

	if (verdict.id == FINDING_LIBRARY_MISSING && rocm_owns_library(problem->name))
		verdict.remedy = remedy_for_rocm_library(modules, problem->name);
	exam_report(exam, FINDING_PYTHON_MODULE, ROCSTRAP_WARNING, verdict.remedy,
		    "in %s, JAX lacks kernels, since a module of the Python plugin cannot load: %s",
		    modules->subject->python.prefix, verdict.message);
}

static void add_module(struct module_exam *modules, const struct fs *where, const char *path)
{
	AUTO_ERROR *error = NULL;

	if (closure_add(&modules->closure, where, path, &error) < 0)
		exam_report(&modules->exam, FINDING_PYTHON_MODULE, ROCSTRAP_WARNING,
			    rocstrap_error_remedy(error), "in %s, JAX lacks kernels: %s",
			    modules->subject->python.prefix, rocstrap_error_message(error));
}

/* Starts the closure with the plugin, whose own problems other checks report. */
static int add_plugin(struct module_exam *modules)
{
	const rocstrap_runtime *runtime = modules->subject->verdict.runtime;
	struct exam *exam = &modules->exam;
	bool hooked = modules->subject->hook != HOOK_NONE;
	const struct fs *where = &exam->fs;
	struct fs host = { .pool = exam->pool };

	/* The runtime is gone from the verdict if it is the one that was examined. */
	if (runtime) {
		exam->runtime = runtime;
		exam->rocm = runtime_rocm(runtime, exam->pool);
	}
	if (!exam->runtime || !exam->runtime->plugin)
		return -1;
	if (exam->runtime->plugin_in_store)
		where = &host;
	return preload_plan(exam->ctx, exam->pool, hooked ? exam->rocm : NULL, where,
			    exam->runtime->plugin, &modules->closure, NULL);
}

/* The store lies outside any sysroot. */
static struct fs fs_of_package(const struct exam *exam, const struct python_exam *subject)
{
	FOR_EACH(site, subject->python.sites)
		if (path_within(subject->verdict.python_plugin, *site))
			return exam->fs;
	return (struct fs){ .pool = exam->pool };
}

void check_python_modules(const struct exam *exam, const struct python_exam *subject)
{
	struct module_exam modules = { .exam = *exam, .subject = subject };
	const char *package = subject->verdict.python_plugin;
	string_list files;
	size_t earlier;
	struct fs where;

	if (!package)
		return;
	if (add_plugin(&modules) < 0)
		return;
	earlier = modules.closure.problems.count;
	where = fs_of_package(exam, subject);
	files = fs_list(&where, package, "*.so");
	FOR_EACH(file, files)
		add_module(&modules, &where, path_join(exam->pool, package, *file));
	stand_ins_choose(&modules.closure);
	/* While the plugin cannot load, the modules would mostly repeat why. */
	for (size_t i = 0; !earlier && i < modules.closure.problems.count; i++)
		report_problem(&modules, &modules.closure.problems.items[i]);
	check_refusals(&modules.exam, &modules.closure, ROCSTRAP_WARNING);
	/* They were built together, so one speaks for all. */
	FOR_EACH(file, files)
		if (check_code_within(&modules.exam, &where, path_join(exam->pool, package, *file),
				      "the Python plugin's kernels fail, such as those for LU"))
			break;
}

/* conda's Python has an RPATH, which holds for what it imports too, and beats LD_LIBRARY_PATH. So
 * the copy there is loaded first, and everything else must make do with it. NULL if there is none.
 */
static const char *cxx_runtime_of_python(const struct exam *exam, const char *prefix)
{
	struct pool *pool = exam->pool;
	const char *program = fs_realpath(&exam->fs, path_join(pool, prefix, "bin/python"));
	string_list directories;
	struct elf_file elf;

	if (!program || elf_read(&exam->fs, program, &elf, NULL) < 0 || elf.runpath)
		return NULL;
	directories = closure_run_path(pool, &elf, program);
	FOR_EACH(directory, directories) {
		const char *path = path_join(pool, *directory, CXX_RUNTIME);

		if (fs_is_file(&exam->fs, path))
			return path_join(pool, fs_realpath(&exam->fs, *directory), CXX_RUNTIME);
	}
	return NULL;
}

/* Fills in the first object that needs a version which the provider lacks. Says whether any does.
 */
static bool find_unmet_version(const struct closure *closure, struct closure_problem *problem)
{
	FOR_EACH(object, closure->objects) {
		FOR_EACH(need, (*object)->elf.versions_needed) {
			if (!text_equal(need->library, problem->name))
				continue;
			if (list_has(&problem->provider->elf.versions_defined, need->version))
				continue;
			problem->needer = *object;
			problem->detail = need->version;
			return true;
		}
	}
	return false;
}

static const char *remedy_for_cxx_runtime(const struct closure *closure, const char *version)
{
	FOR_EACH(object, closure->objects) {
		if (!text_equal((*object)->name, CXX_RUNTIME))
			continue;
		if (list_has(&(*object)->elf.versions_defined, version))
			return pool_printf(closure->fs.pool,
					   "%s  # or upgrade conda's libstdcxx-ng",
					   command_to_preload(closure, (*object)->path));
	}
	return "Upgrade that copy, as with `conda install -c conda-forge libstdcxx-ng`.";
}

void check_python_cxx_runtime(const struct exam *exam, const struct python_exam *subject,
			      int severity)
{
	struct module_exam modules = { .exam = *exam, .subject = subject };
	struct closure_object own = { .path = cxx_runtime_of_python(exam, subject->python.prefix) };
	struct closure_problem problem = { .fault = FAULT_VERSION,
					   .name = CXX_RUNTIME,
					   .provider = &own };

	if (!own.path || elf_read(&exam->fs, own.path, &own.elf, NULL) < 0)
		return;
	if (add_plugin(&modules) < 0)
		return;
	/* A preloaded copy comes earlier still, and the closure has judged it. */
	FOR_EACH(entry, modules.closure.preloads)
		if (text_after(path_name(*entry), "libstdc++.so") && strchr(*entry, '/'))
			return;
	if (find_unmet_version(&modules.closure, &problem))
		exam_report(
			&modules.exam, FINDING_PYTHON_LOADER, severity,
			remedy_for_cxx_runtime(&modules.closure, problem.detail),
			"the Python of %s brings a C++ runtime that is too old for JAX's plugin: "
			"%s",
			subject->python.prefix, closure_describe(exam->pool, &problem));
}
