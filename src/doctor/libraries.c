/* The ROCm, the plugin, and every library between them. */
#include "doctor/libraries.h"

#include "rocm/preload.h"
#include "rocm/stand_in.h"

void check_rocm_and_plugin(struct exam *exam)
{
	const rocstrap_rocm *rocm = exam->rocm;
	AUTO_ERROR *error = NULL;

	if (!rocm)
		exam_report(exam, FINDING_ROCM_MISSING, ROCSTRAP_ERROR, NULL,
			    "found no ROCm on this machine");
	else if (!rocm_component(rocm, "hip"))
		exam_report(exam, FINDING_ROCM_MISSING, ROCSTRAP_ERROR, NULL,
			    "the ROCm at %s has no HIP runtime (libamdhip64)", rocm->prefix);
	if (rocm && rocm->mixed)
		exam_report(exam, FINDING_ROCM_MIXED, ROCSTRAP_WARNING, NULL,
			    "the ROCm at %s mixes releases: %s", rocm->prefix, rocm->mixed);
	if (rocm && rocm->packaging == PACKAGED_BY_PIP) {
		struct fs fs = exam_rocm_fs(exam);

		check_sdk_wheels(exam, &fs, rocm->prefix);
	}
	if (runtime_require_plugin(exam->runtime, &error) < 0)
		exam_report_error(exam, FINDING_PLUGIN_MISSING, error);
}

/* The path of the same library under another soname, or NULL. Of libx.so.1 and libx.so.1.2, the
 * shorter is the soname; libx.so is only for the linker. */
static const char *find_other_soname(const struct exam *exam, const char *name)
{
	const char *suffix = strstr(name, ".so");
	const char *shortest = NULL;
	size_t stem_length;

	if (!exam->rocm || !suffix)
		return NULL;
	stem_length = (size_t)(suffix - name) + strlen(".so");
	FOR_EACH(library, exam->rocm->libraries) {
		if (strncmp(path_name(*library), name, stem_length) != 0)
			continue;
		if (text_ends_with(*library, ".so"))
			continue;
		if (!shortest || strlen(*library) < strlen(shortest))
			shortest = *library;
	}
	return shortest;
}

static struct library_verdict judge_missing(const struct exam *exam,
					    const struct closure_problem *problem)
{
	const char *message = closure_describe(exam->pool, problem);
	const char *other = find_other_soname(exam, problem->name);
	const char *remedy;

	if (other) {
		message = pool_printf(exam->pool, "%s, and this ROCm has %s", message, other);
		remedy = "This plugin was built for another ROCm. `rocstrap install --plugin-only` "
			 "picks one that matches this ROCm; `rocstrap install` brings a matching "
			 "pair.";
	} else if (rocm_owns_library(problem->name)) {
		const char *of_sdk = sdk_remedy_for_library(exam, problem->name);

		remedy = of_sdk ? of_sdk : MATCHING_PAIR_REMEDY;
	} else {
		remedy = pool_printf(exam->pool,
				     "Install the package that holds it: `apt-file search %s` or "
				     "`dnf provides '*/%s'` names it.",
				     problem->name, problem->name);
	}
	return (struct library_verdict){ FINDING_LIBRARY_MISSING, message, remedy };
}

static bool defines_versions(const struct fs *fs, const char *path, const string_list *versions)
{
	struct elf_file elf;

	if (elf_read(fs, path, &elf, NULL) < 0)
		return false;
	FOR_EACH(version, *versions)
		if (!list_has(&elf.versions_defined, *version))
			return false;
	return true;
}

/* A copy further down the search that has the symbol versions which the first one lacks. */
static const char *find_better_copy(const struct exam *exam, const struct closure *closure,
				    const struct closure_problem *problem)
{
	struct pool *pool = exam->pool;
	const struct closure_object *needer = problem->needer;
	string_list paths = system_libraries_find(&closure->system, pool, problem->name);
	string_list versions = text_split(pool, problem->detail, ", ");
	string_list directories = { 0 };

	list_extend(pool, &directories, closure->library_path);
	list_extend(pool, &directories, closure_run_path(pool, &needer->elf, needer->path));
	if (exam->rocm)
		list_extend(pool, &directories, exam->rocm->library_directories);
	FOR_EACH(directory, directories)
		list_add(pool, &paths, path_join(pool, *directory, problem->name));

	FOR_EACH(path, paths)
		if (defines_versions(&closure->fs, *path, &versions))
			return *path;
	return NULL;
}

const char *command_to_preload(const struct closure *closure, const char *path)
{
	struct pool *pool = closure->fs.pool;
	string_list entries = { 0 };

	list_add(pool, &entries, path);
	list_extend(pool, &entries, closure->preloads);
	return pool_printf(pool, "export LD_PRELOAD=%s",
			   text_quote(pool, list_join(pool, &entries, ":")));
}

static const char *remedy_for_version(const struct closure *closure,
				      const struct closure_problem *problem,
				      const char *better_copy)
{
	struct pool *pool = closure->fs.pool;

	if (better_copy && problem->provider->source == SOURCE_LD_LIBRARY_PATH)
		return pool_printf(pool, "Take %s out of LD_LIBRARY_PATH.",
				   path_parent(pool, problem->provider->path));
	/* glibc works only with its own loader, so no variable can bring in another. */
	if (closure_lacks_glibc(problem))
		return "Use a container or a system with a newer glibc, or a build of that library "
		       "for this system.";
	if (better_copy)
		return command_to_preload(closure, better_copy);
	if (rocm_owns_library(problem->name))
		return MATCHING_PAIR_REMEDY;
	return pool_printf(pool,
			   "Put a newer %s first on LD_LIBRARY_PATH; a compiler module has one.",
			   problem->name);
}

static struct library_verdict judge_version(const struct exam *exam, const struct closure *closure,
					    const struct closure_problem *problem)
{
	struct pool *pool = exam->pool;
	const char *message = closure_describe(pool, problem);
	const char *better_copy = find_better_copy(exam, closure, problem);

	if (better_copy)
		message = pool_printf(pool, "%s; %s has it, but is found later", message,
				      better_copy);
	return (struct library_verdict){ FINDING_LIBRARY_VERSION, message,
					 remedy_for_version(closure, problem, better_copy) };
}

struct library_verdict judge_library_problem(const struct exam *exam, const struct closure *closure,
					     const struct closure_problem *problem)
{
	struct library_verdict verdict = judge_intruder(exam, closure, problem);

	if (verdict.id == FINDING_NONE)
		verdict = judge_passed_over(exam, closure, problem);
	if (verdict.id != FINDING_NONE)
		return verdict;
	if (problem->fault == FAULT_MISSING)
		return judge_missing(exam, problem);
	if (problem->fault == FAULT_VERSION)
		return judge_version(exam, closure, problem);
	verdict.id = FINDING_LIBRARY_DAMAGED;
	verdict.message = closure_describe(exam->pool, problem);
	verdict.remedy = finding_kind(verdict.id)->remedy;
	return verdict;
}

static void report_problem(struct exam *exam, const struct closure *closure,
			   const struct closure_problem *problem)
{
	struct library_verdict verdict;

	/* Without any ROCm, one finding says it all. */
	if (!exam->rocm && rocm_owns_library(problem->name))
		return;
	verdict = judge_library_problem(exam, closure, problem);
	exam_report(exam, verdict.id, ROCSTRAP_ERROR, verdict.remedy, "%s", verdict.message);
}

static void check_shared_llvm(struct exam *exam, const struct closure *closure)
{
	/* In TheRock's builds, which include AMD's wheels, LLVM is private. */
	if (exam->rocm->packaging == PACKAGED_BY_PIP ||
	    exam->rocm->packaging == PACKAGED_BY_THEROCK)
		return;
	FOR_EACH(entry, closure->objects) {
		const struct closure_object *object = *entry;

		if (!rocm_owns_library(object->name))
			continue;
		FOR_EACH(needed, object->elf.needed)
			if (text_after(*needed, "libLLVM"))
				exam_report(exam, FINDING_LLVM_SHARED, ROCSTRAP_NOTE, NULL,
					    "%s pulls the shared %s into the process; a host that "
					    "embeds its own LLVM, such as Julia, can then fail "
					    "with \"registered more than once\"",
					    object->name, *needed);
	}
}

static bool belongs_to(const struct fs *fs, const rocstrap_rocm *rocm, const char *path)
{
	const char *real_path = fs_realpath(fs, path);

	FOR_EACH(library, rocm->libraries) {
		if (!text_equal(path_name(*library), path_name(path)))
			continue;
		if (text_equal(fs_realpath(fs, *library), real_path))
			return true;
	}
	return false;
}

/* rocstrap preloads by path, but JAX and most other hosts leave the search to the loader. */
static void check_bare_loader(struct exam *exam, const struct fs *where, const char *library)
{
	string_list strangers = { 0 };
	bool some_are_ours = false;
	bool by_variable = false;
	struct closure bare;

	/* With a prefix for each component, a library in another prefix is no stranger. */
	if (exam->rocm->split || exam->preloaded)
		return;
	closure_start(&bare, exam->ctx, exam->pool, NULL);
	bare.fs.sysroot = exam->rocm->sysroot;
	if (closure_add(&bare, where, library, NULL) < 0)
		return;
	FOR_EACH(entry, bare.objects) {
		const struct closure_object *object = *entry;

		if (!rocm_owns_library(object->name))
			continue;
		if (stand_in_is_at(&bare.fs, object->path))
			continue;
		if (belongs_to(&bare.fs, exam->rocm, object->path)) {
			some_are_ours = true;
			continue;
		}
		if (stand_in_gives_way_to(&bare.fs, exam->rocm, object->path))
			continue;
		if (object->source == SOURCE_LD_LIBRARY_PATH)
			by_variable = true;
		list_add(exam->pool, &strangers, object->path);
	}
	if (strangers.count && (some_are_ours || by_variable))
		exam_report(exam, FINDING_LIBRARY_MIXED, ROCSTRAP_WARNING, NULL,
			    "outside rocstrap, libraries would come from two ROCms: the one in use "
			    "is at %s, but %s %s",
			    exam->rocm->prefix,
			    by_variable ? "LD_LIBRARY_PATH brings in" : "the loader takes",
			    list_join(exam->pool, &strangers, ", "));
}

/* HIP opens some of these by name, so the plugin's own closure may not reach them. */
static void add_core_libraries(struct closure *closure, const rocstrap_rocm *rocm)
{
	static const char *const components[] = { "hip", "hsa", "comgr" };

	for (size_t i = 0; i < COUNT_OF(components); i++) {
		const char *path = rocstrap_rocm_component_path(rocm, components[i]);

		if (path)
			closure_add(closure, &closure->fs, path, NULL);
	}
}

/* The library whose dependencies are judged: the plugin, or else HIP. NULL if there is neither. */
static const char *top_library(const struct exam *exam)
{
	if (exam->runtime->plugin)
		return exam->runtime->plugin;
	return exam->rocm ? rocstrap_rocm_component_path(exam->rocm, "hip") : NULL;
}

void check_libraries(struct exam *exam)
{
	bool in_store = exam->runtime->plugin_in_store;
	struct fs where = { .pool = exam->pool, .sysroot = in_store ? NULL : exam->fs.sysroot };
	const char *library = top_library(exam);
	const rocstrap_rocm *rocm = exam->rocm;
	AUTO_ERROR *error = NULL;
	struct closure closure;

	if (!library)
		return;
	if (preload_plan(exam->ctx, exam->pool, rocm, &where, library, &closure, &error) < 0) {
		exam_report(exam, FINDING_LIBRARY_DAMAGED, ROCSTRAP_ERROR,
			    in_store ? "Run `rocstrap verify`." : rocstrap_error_remedy(error),
			    "%s", rocstrap_error_message(error));
		return;
	}
	if (rocm)
		add_core_libraries(&closure, rocm);
	FOR_EACH(problem, closure.problems)
		report_problem(exam, &closure, problem);
	check_refusals(exam, &closure, ROCSTRAP_ERROR);
	check_functions(exam, &closure);
	if (closure.stand_ins.count)
		exam_report(exam, FINDING_PROFILING_OFF, ROCSTRAP_NOTE, PROFILING_REMEDY, "%s",
			    stand_ins_describe(exam->pool, &closure));
	if (rocm) {
		check_shared_llvm(exam, &closure);
		check_bare_loader(exam, &where, library);
	}
}
