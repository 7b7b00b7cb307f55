/* What JAX would do in a Python environment. With the hook, that is the hook's own verdict. Without
 * it, JAX finds only a plugin among the packages, and the loader finds the libraries. */
#include "doctor/python.h"

#include "doctor/libraries.h"
#include "rocm/locate.h"

/* JAX on the CPU may be just what is wanted in an environment that merely happens to be active. */
static int severity_without_gpu(const struct python_exam *subject)
{
	return subject->named ? ROCSTRAP_ERROR : ROCSTRAP_WARNING;
}

static const char *install_command(const struct exam *exam, const struct python_exam *subject)
{
	return python_install_command(exam->pool, subject->python.prefix);
}

/* For a Python that has no hook. Without a package for ROCm, JAX's releases are not our business.
 */
static void check_own_packages(struct exam *exam, const struct jax_packages *packages,
			       const char *place, const char *remedy)
{
	bool has_both = packages->pjrt && packages->python_plugin;

	if (!packages->stems.count)
		return;
	check_python_packages(exam, packages, place, remedy);
	if (packages->jax && !has_both)
		exam_report(exam, FINDING_PYTHON_INCOMPLETE, ROCSTRAP_WARNING, remedy,
			    "JAX needs both the -pjrt and the -plugin package, and %s has: %s",
			    place, list_join(exam->pool, &packages->labels, ", "));
}

/* The user's and the system's sites may each belong to another Python. */
static void check_sites_outside_environments(struct exam *exam)
{
	string_list sites = locate_python_sites(exam->ctx, exam->pool);

	FOR_EACH(site, sites) {
		const char *place = fs_realpath(&exam->fs, *site);
		string_list alone = { 0 };
		struct jax_packages packages;

		if (!place)
			continue;
		list_add(exam->pool, &alone, place);
		packages = python_list_packages(exam, &alone);
		check_own_packages(exam, &packages, place,
				   "python3 -m venv .venv && rocstrap install --venv .venv");
		if (packages.jax && packages.pjrt)
			check_platform_variables(exam, packages.jax);
	}
}

/* A checkout of JAX on PYTHONPATH has no record of pip's. */
static bool has_jax(const struct exam *exam, const struct python_exam *subject,
		    const struct jax_packages *packages)
{
	FOR_EACH(site, subject->python.sites)
		if (fs_is_file(&exam->fs, path_join(exam->pool, *site, "jax/__init__.py")))
			return true;
	return packages->jax != NULL;
}

static void report_no_jax(struct exam *exam, const struct python_exam *subject)
{
	const char *remedy = install_command(exam, subject);

	if (subject->hook == HOOK_INSTALLED)
		remedy = pool_printf(exam->pool,
				     "%s  # in a uv project, first `uv add jax`, or `uv sync` "
				     "removes it again",
				     remedy);
	else if (!subject->named)
		return;
	exam_report(exam, FINDING_PYTHON_NO_JAX, severity_without_gpu(subject), remedy,
		    "%s has no JAX", subject->python.prefix);
}

static enum finding_id finding_for(enum jax_fault fault)
{
	switch (fault) {
	case JAX_FAULT_NO_PLUGIN:
		return FINDING_PLUGIN_MISSING;
	case JAX_FAULT_NO_ROCM:
		return FINDING_ROCM_MISSING;
	case JAX_FAULT_SEVERAL_PLUGINS:
	case JAX_FAULT_JAXLIB:
	case JAX_FAULT_PYTHON_PLUGIN:
	case JAX_FAULT_SDK:
		return FINDING_PYTHON_MISMATCH;
	default:
		return FINDING_PYTHON_HOOK;
	}
}

/* A Python may get another runtime than the one that was examined, through its hook or from its own
 * packages. A finding that holds for both is reported once. */
static void check_runtime_of_python(const struct exam *exam, const struct python_exam *subject)
{
	const rocstrap_runtime *runtime = subject->verdict.runtime;
	struct exam theirs = *exam;
	gpu_selection usable;

	/* It is gone from the verdict if it is the one that was examined. */
	if (!runtime)
		return;
	theirs.runtime = runtime;
	theirs.rocm = runtime_rocm(runtime, exam->pool);
	theirs.jax = runtime->jax;
	theirs.preloaded = subject->hook != HOOK_NONE;
	/* The hook hides the others. */
	usable = runtime_usable_gpus(runtime, exam->pool, exam->gpus);
	if (theirs.preloaded && usable.count)
		theirs.visible = usable;
	check_kernel(&theirs);
	check_device_code(&theirs);
	check_maths_caches(&theirs);
	check_miopen_assembly(&theirs);
	if (theirs.preloaded)
		check_libraries(&theirs);
}

static void check_with_hook(struct exam *exam, struct python_exam *subject,
			    const struct jax_packages *packages)
{
	const struct jax_verdict *verdict = &subject->verdict;
	const char *prefix = subject->python.prefix;

	if (subject->refusal) {
		exam_report(exam, finding_for(verdict->fault), ROCSTRAP_ERROR,
			    rocstrap_error_remedy(subject->refusal), "`import jax` fails in %s: %s",
			    prefix, rocstrap_error_message(subject->refusal));
		return;
	}
	check_python_packages(exam, packages, prefix, install_command(exam, subject));
	if (verdict->warning)
		exam_report(exam, FINDING_PYTHON_INCOMPLETE, ROCSTRAP_WARNING,
			    verdict->warning_remedy, "in %s, %s", prefix, verdict->warning);
	check_runtime_of_python(exam, subject);
	check_python_modules(exam, subject);
	/* The hook may load the system's copy first, but only if JAX is imported before NumPy. */
	check_python_cxx_runtime(exam, subject, ROCSTRAP_WARNING);
	subject->expects_gpu = true;
}

/* The other checks suppose that rocstrap loads the plugin, by path. Plain Python does not. */
static void check_plain_loading(struct exam *exam, const struct python_exam *subject)
{
	struct pool *pool = exam->pool;
	string_list problems = { 0 };
	struct closure closure;
	const char *remedy;

	closure_start(&closure, exam->ctx, pool, NULL);
	/* If the plugin itself is damaged, the check of the libraries or the probe says so. */
	if (closure_add(&closure, &exam->fs, subject->own_plugin, NULL) < 0)
		return;
	check_refusals(exam, &closure, severity_without_gpu(subject));
	check_sdk_is_loaded(exam, subject, &closure);
	FOR_EACH(problem, closure.problems)
		if (rocm_owns_library(problem->name))
			list_add(pool, &problems, closure_describe(pool, problem));
	if (!problems.count)
		return;
	remedy = pool_printf(pool, "%s  # or start Python with `rocstrap exec --`",
			     install_command(exam, subject));
	exam_report(exam, FINDING_PYTHON_LOADER, severity_without_gpu(subject), remedy,
		    "the Python of %s cannot load its plugin by itself, so JAX goes on with the "
		    "CPU: %s",
		    subject->python.prefix, list_join(pool, &problems, "; "));
}

static void report_no_plugin(struct exam *exam, const struct python_exam *subject)
{
	const char *remedy;

	if (!subject->named && !exam->gpus->list.count)
		return;
	remedy = pool_printf(exam->pool, "%s  # or start Python with `rocstrap exec --`",
			     install_command(exam, subject));
	exam_report(exam, FINDING_PYTHON_NO_PLUGIN, severity_without_gpu(subject), remedy,
		    "%s has JAX, but neither rocstrap's hook nor a ROCm plugin, so JAX there "
		    "does not use an AMD GPU",
		    subject->python.prefix);
}

static void check_without_hook(struct exam *exam, struct python_exam *subject,
			       const struct jax_packages *packages)
{
	size_t earlier;

	if (!subject->own_plugin && !packages->pjrt) {
		report_no_plugin(exam, subject);
		return;
	}
	check_own_packages(exam, packages, subject->python.prefix, install_command(exam, subject));
	/* Without an SDK, the loader and not the verdict decides which ROCm it gets. */
	if (python_has_sdk(exam, subject))
		check_runtime_of_python(exam, subject);
	earlier = exam->findings->list.count;
	if (subject->own_plugin) {
		check_plain_loading(exam, subject);
		check_python_cxx_runtime(exam, subject, severity_without_gpu(subject));
	}
	subject->expects_gpu = exam->findings->list.count == earlier;
	if (subject->own_plugin && packages->python_plugin)
		check_python_modules(exam, subject);
}

void check_python(struct exam *exam, struct python_exam *subject)
{
	struct jax_packages packages = python_list_packages(exam, &subject->python.sites);
	bool goes_elsewhere;

	if (!subject->python.prefix) {
		if (!subject->named)
			check_sites_outside_environments(exam);
		return;
	}
	if (!has_jax(exam, subject, &packages)) {
		report_no_jax(exam, subject);
		return;
	}
	exam->findings->python = subject->python.prefix;

	/* The rest is judged all the same, to say now what would come up next. */
	goes_elsewhere = check_platform_variables(exam, packages.jax);
	if (subject->hook == HOOK_NONE)
		check_without_hook(exam, subject, &packages);
	else
		check_with_hook(exam, subject, &packages);
	check_python_sdk(exam, subject, &packages);
	if (goes_elsewhere)
		subject->expects_gpu = false;
	if (subject->expects_gpu && subject->hook != HOOK_NONE && subject->verdict.runtime)
		note_what_hook_handles(exam, subject);
}
