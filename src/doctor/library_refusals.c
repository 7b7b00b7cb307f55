/* Libraries that are there, and that the loader refuses all the same. */
#include "doctor/libraries.h"
#include "doctor/policy.h"

#include <sys/statvfs.h>

/* Where Apptainer and Singularity put the host's libraries for --rocm and --nv. */
#define BOUND_LIBRARIES "/.singularity.d/libs"
#define STACK_TUNABLE "glibc.rtld.execstack"

enum {
	/* From this glibc on, dlopen() does not make the stack executable. */
	GLIBC_WITH_FIXED_STACK = 41
};

/* These libraries gain functions under one soname, with no new symbol version to tell by. */
static const struct growing_library {
	const char *needers, *provider, *functions;
} growing_libraries[] = {
	{ "libamdhip64.so*", "libhsa-runtime64.so*", "hsa_*" },
	{ "libhsa*", "libdrm_amdgpu.so*", "amdgpu_*" },
};

static struct library_verdict judge_denied(const struct exam *exam, const struct fs *fs,
					   const struct closure_problem *problem)
{
	struct pool *pool = exam->pool;
	const char *path = problem->passed_over;
	struct library_verdict verdict = {
		.id = FINDING_LIBRARY_DENIED,
		.message = closure_describe(pool, problem),
		.remedy = pool_printf(pool, "sudo chmod a+r %s", text_quote(pool, path)),
	};
	struct policy_verdict policy;
	struct stat status;

	if (stat(fs_host_path(fs, path), &status) == 0 && !mode_allows(&status, S_IROTH))
		return verdict;
	policy = policy_for_library(exam, path);
	verdict.message =
		pool_printf(pool, "%s. Its mode allows it, but %s", verdict.message, policy.cause);
	verdict.remedy = policy.remedy;
	return verdict;
}

struct library_verdict judge_passed_over(const struct exam *exam, const struct closure *closure,
					 const struct closure_problem *problem)
{
	struct library_verdict verdict = { 0 };

	if (problem->fault != FAULT_MISSING || !problem->passed_over)
		return verdict;
	if (!problem->foreign)
		return judge_denied(exam, &closure->fs, problem);
	verdict.id = FINDING_LIBRARY_FOREIGN;
	verdict.message = closure_describe(exam->pool, problem);
	if (rocm_owns_library(problem->name))
		verdict.remedy = MATCHING_PAIR_REMEDY;
	else
		verdict.remedy = pool_printf(exam->pool,
					     "Install the 64-bit package of %s for this processor.",
					     problem->name);
	return verdict;
}

/* The library on the way to the problem that came from LD_LIBRARY_PATH and is to blame, or NULL. */
static const struct closure_object *find_intruder(const struct closure_problem *problem)
{
	const struct closure_object *needer = problem->needer;

	if (problem->provider && path_within(problem->provider->path, BOUND_LIBRARIES))
		return problem->provider;
	if (needer->source != SOURCE_LD_LIBRARY_PATH)
		return NULL;
	if (path_within(needer->path, BOUND_LIBRARIES))
		return needer;
	return closure_lacks_glibc(problem) ? needer : NULL;
}

static bool system_has(const struct closure *closure, const char *name)
{
	string_list paths = system_libraries_find(&closure->system, closure->fs.pool, name);
	struct elf_file elf;

	FOR_EACH(path, paths)
		if (elf_read(&closure->fs, *path, &elf, NULL) == 0)
			return true;
	return false;
}

static bool holds_any(struct pool *pool, const char *directory, const string_list *paths)
{
	FOR_EACH(path, *paths)
		if (text_equal(path_join(pool, directory, path_name(*path)), *path))
			return true;
	return false;
}

const char *command_to_drop(const struct closure *closure, const string_list *paths)
{
	struct pool *pool = closure->fs.pool;
	string_list kept = { 0 };

	FOR_EACH(entry, closure->library_path)
		if (!holds_any(pool, *entry, paths))
			list_add(pool, &kept, *entry);
	if (!kept.count)
		return "unset LD_LIBRARY_PATH";
	return pool_printf(pool, "export LD_LIBRARY_PATH=%s",
			   text_quote(pool, list_join(pool, &kept, ":")));
}

static const char *command_to_drop_one(const struct closure *closure,
				       const struct closure_object *library)
{
	string_list paths = { 0 };

	list_add(closure->fs.pool, &paths, library->path);
	return command_to_drop(closure, &paths);
}

struct library_verdict judge_intruder(const struct exam *exam, const struct closure *closure,
				      const struct closure_problem *problem)
{
	const struct closure_object *intruder = find_intruder(problem);
	struct library_verdict verdict = { 0 };
	struct pool *pool = exam->pool;
	bool has_own_copy;

	if (!intruder)
		return verdict;
	has_own_copy = system_has(closure, intruder->name);
	verdict.message = closure_describe(pool, problem);
	verdict.remedy = command_to_drop_one(closure, intruder);
	if (!path_within(intruder->path, BOUND_LIBRARIES)) {
		verdict.id = has_own_copy ? FINDING_LIBRARY_VERSION : FINDING_NONE;
		return verdict;
	}

	verdict.id = FINDING_LIBRARY_BOUND;
	verdict.message = pool_printf(pool, "the host's %s is bound in, and does not fit: %s",
				      intruder->name, verdict.message);
	if (has_own_copy)
		verdict.remedy = pool_printf(
			pool, "%s  # or start the container without `--rocm` and `--nv`",
			verdict.remedy);
	else
		verdict.remedy = pool_printf(
			pool, "Add %s to the image, and start it without `--rocm` and `--nv`.",
			intruder->name);
	return verdict;
}

/* The N of the machine's glibc 2.N, or 0 if it has none. */
static int glibc_of_machine(const struct closure *closure)
{
	string_list paths = system_libraries_find(&closure->system, closure->fs.pool, "libc.so.6");
	struct elf_file elf;

	FOR_EACH(path, paths)
		if (elf_read(&closure->fs, *path, &elf, NULL) == 0)
			return elf_glibc_defined(&elf);
	return 0;
}

static void check_stack(struct exam *exam, const struct closure *closure,
			const struct closure_object *object, int severity)
{
	struct pool *pool = exam->pool;
	string_list tunables = text_split(pool, context_variable(exam->ctx, "GLIBC_TUNABLES"), ":");
	bool stack_is_executable = false;
	string_list wanted = { 0 };
	const char *remedy;

	/* The last setting counts. */
	FOR_EACH(tunable, tunables) {
		const char *value = text_after(*tunable, STACK_TUNABLE "=");

		if (value)
			stack_is_executable = text_equal(value, "2");
		else
			list_add(pool, &wanted, *tunable);
	}
	if (stack_is_executable || glibc_of_machine(closure) < GLIBC_WITH_FIXED_STACK)
		return;
	list_add(pool, &wanted, STACK_TUNABLE "=2");
	remedy = pool_printf(pool,
			     "export GLIBC_TUNABLES=%s  # or, safer, clear the file's mark with "
			     "`patchelf --clear-execstack`",
			     text_quote(pool, list_join(pool, &wanted, ":")));
	exam_report(exam, FINDING_LIBRARY_EXECSTACK, severity, remedy,
		    "%s asks for an executable stack, which glibc 2.41 and later refuse",
		    object->path);
}

static void check_mount(struct exam *exam, const struct closure_object *object, int severity)
{
	struct pool *pool = exam->pool;
	struct fs fs = { .pool = pool, .sysroot = object->sysroot };
	const char *point, *remedy;

	if (!(mount_flags(&fs, object->path) & ST_NOEXEC))
		return;
	point = mount_point(&fs, object->path);
	remedy = pool_printf(pool,
			     "sudo mount -o remount,bind,exec %s  # or install on another "
			     "filesystem; ROCSTRAP_HOME moves the store",
			     text_quote(pool, point));
	exam_report(exam, FINDING_LIBRARY_NOEXEC, severity, remedy,
		    "libraries that are needed lie in %s, which is mounted with noexec, so the "
		    "loader says \"failed to map segment from shared object\"",
		    point);
}

void check_refusals(struct exam *exam, const struct closure *closure, int severity)
{
	string_list directories = { 0 };

	FOR_EACH(entry, closure->objects) {
		const struct closure_object *object = *entry;
		const char *directory = path_parent(exam->pool, object->path);

		if (object->elf.executable_stack)
			check_stack(exam, closure, object, severity);
		/* Asking a cluster's filesystem about itself is slow, so not for each file. */
		if (!list_has(&directories, directory))
			check_mount(exam, object, severity);
		list_add_new(exam->pool, &directories, directory);
	}
	check_processor(exam, closure, severity);
}

static const char *remedy_for_function(const struct exam *exam, const struct closure *closure,
				       const struct closure_object *provider)
{
	if (provider->source == SOURCE_LD_LIBRARY_PATH && system_has(closure, provider->name))
		return command_to_drop_one(closure, provider);
	if (rocm_owns_library(provider->name))
		return MATCHING_PAIR_REMEDY;
	return pool_printf(
		exam->pool,
		"Upgrade the package that holds %s, or run `rocstrap install` for a ROCm "
		"that brings its own.",
		provider->name);
}

static const char *host_path_of(struct pool *pool, const struct closure_object *object)
{
	struct fs fs = { .pool = pool, .sysroot = object->sysroot };

	return fs_host_path(&fs, object->path);
}

static void check_functions_between(struct exam *exam, const struct closure *closure,
				    struct closure_problem problem, const char *functions)
{
	struct pool *pool = exam->pool;
	string_list unmet = elf_unmet_imports(pool, host_path_of(pool, problem.needer),
					      host_path_of(pool, problem.provider), functions);
	struct library_verdict verdict;

	if (!unmet.count)
		return;
	list_sort(&unmet);
	problem.detail = unmet.items[0];
	verdict = judge_intruder(exam, closure, &problem);
	if (verdict.id == FINDING_NONE) {
		verdict.id = FINDING_LIBRARY_VERSION;
		verdict.message = closure_describe(pool, &problem);
		verdict.remedy = remedy_for_function(exam, closure, problem.provider);
	}
	/* The loader may bind a function only when it is first called. */
	exam_report(exam, verdict.id, ROCSTRAP_WARNING, verdict.remedy, "%s", verdict.message);
}

static void check_needs_of(struct exam *exam, const struct closure *closure,
			   const struct closure_object *needer, const struct growing_library *kind)
{
	FOR_EACH(provider, needer->needs) {
		struct closure_problem problem = {
			.fault = FAULT_FUNCTION,
			.name = (*provider)->name,
			.needer = needer,
			.provider = *provider,
		};

		if (text_matches(problem.name, kind->provider))
			check_functions_between(exam, closure, problem, kind->functions);
	}
}

void check_functions(struct exam *exam, const struct closure *closure)
{
	FOR_EACH(object, closure->objects)
		for (size_t i = 0; i < COUNT_OF(growing_libraries); i++)
			if (text_matches((*object)->name, growing_libraries[i].needers))
				check_needs_of(exam, closure, *object, &growing_libraries[i]);
}
