/* Whether ROCm and the plugin have code for the GPUs, in files of its own or within libraries. */
#include "doctor/code_targets.h"
#include "doctor/maths_data.h"
#include "gpu/target.h"
#include "rocm/gpu_bundle.h"

#include <sys/param.h>

/* The groups of libraries that XLA calls, each of which has a kpack file for every target. */
static const struct kpack_group {
	const char *name;
	const char *component; /* a library whose kernels lie there */
} kpack_groups[] = {
	{ "blas_lib", "rocblas" },
	{ "fft_lib", "rocfft" },
	{ "rand_lib", "rocrand" },
	{ "rccl_lib", "rccl" },
};

/* The libraries that hold their own kernels in a ROCm without kpack files. rocFFT and MIOpen
 * compile theirs when they need them. */
static const struct {
	const char *component, *effect;
} kernel_holders[] = {
	{ "rocblas", "its routines fail" },
	{ "rocsolver", "solvers such as Cholesky and LU fail" },
	{ "rocsparse", "sparse products and tridiagonal solves fail" },
	{ "rocrand", "its generators fail, and an older HIP ends the process at its start" },
	{ "rccl", "collectives fail" },
};

/* The files of one kind of device code. */
struct code_files {
	const char *kind;
	const char *mark;   /* what comes before the target's number in a file's name */
	int severity;       /* of lacking a target */
	const char *effect; /* of lacking it; NULL if the kind says enough */
	string_list paths;
};

struct device_code {
	struct code_files bitcode, kpack;
	struct code_files tensile[TENSILE_LIBRARY_COUNT]; /* for each of tensile_libraries */
	string_list linked;                               /* what the plugin links to */
	bool has_tensile_data;
	bool expects_kpack; /* the libraries keep their kernels in kpack files */
};

static string_list offered_targets(struct pool *pool, const struct code_files *files)
{
	string_list targets = { 0 };

	FOR_EACH(path, files->paths)
		list_add_new(pool, &targets, target_in_name(pool, path_name(*path), files->mark));
	list_sort(&targets);
	return targets;
}

/* Files that name no target at all are not judged. */
static void judge_files(struct exam *exam, const struct code_files *files, const char *target)
{
	struct pool *pool = exam->pool;
	string_list offered = offered_targets(pool, files);

	if (!files->paths.count || !offered.count || targets_cover(pool, &offered, target))
		return;
	exam_report(exam, FINDING_DEVICE_CODE_MISSING, files->severity,
		    remedy_for_rocms_code(exam, &offered, target),
		    "there is no %s for %s in %s, only for %s%s", files->kind, target,
		    path_parent(pool, files->paths.items[0]), list_join(pool, &offered, ", "),
		    files->effect ? pool_printf(pool, ", so %s", files->effect) : "");
}

/* An index that was copied from another target's, or a build that failed half way, names kernels
 * that are not there. */
static void judge_tensile_kernels(struct exam *exam, const struct code_files *indexes,
				  const char *target)
{
	struct fs fs = exam_rocm_fs(exam);
	struct code_files kernels = {
		.kind = pool_printf(exam->pool, "file of kernels in the %s", indexes->kind),
		.mark = indexes->mark,
		.severity = MIN(indexes->severity, ROCSTRAP_WARNING),
		.effect = "some matrix products fail with \"kernel not found\"",
	};

	FOR_EACH(index, indexes->paths) {
		const char *name = path_name(*index);
		const char *directory = path_parent(exam->pool, *index);
		string_list names;

		if (!text_after(name, "TensileLibrary"))
			continue;
		if (!text_equal(target_in_name(exam->pool, name, indexes->mark), target))
			continue;
		names = fs_list(&fs, directory, "Kernels*gfx*");
		FOR_EACH(file, names)
			list_add(exam->pool, &kernels.paths,
				 path_join(exam->pool, directory, *file));
		break;
	}
	judge_files(exam, &kernels, target);
}

/* One GPU alone never needs RCCL, and AMD does not build it for every target. */
static bool is_needed(const struct exam *exam, const char *component)
{
	return !text_equal(component, "rccl") || exam_may_use_rccl(exam);
}

static void judge_absent_data(struct exam *exam, const struct tensile_library *library,
			      const string_list *linked, const char *target)
{
	const char *path = tensile_library_in_use(exam, library, linked);
	string_list nothing = { 0 };

	if (path)
		exam_report(exam, FINDING_DEVICE_CODE_MISSING, library->severity,
			    remedy_for_rocms_code(exam, &nothing, target),
			    "there is no %s data for %s or any other target beside %s, so %s",
			    library->title, target, path, library->effect);
}

static void judge_tensile(struct exam *exam, const struct device_code *code, const char *target)
{
	/* Without any device package, judge_target() names that one cause. */
	bool lacks_package = code->expects_kpack && !code->kpack.paths.count;

	for (size_t i = 0; i < TENSILE_LIBRARY_COUNT; i++) {
		if (!text_matches(target, tensile_libraries[i].targets))
			continue;
		judge_files(exam, &code->tensile[i], target);
		judge_tensile_kernels(exam, &code->tensile[i], target);
		if (!code->tensile[i].paths.count && (code->has_tensile_data || !lacks_package))
			judge_absent_data(exam, &tensile_libraries[i], &code->linked, target);
	}
}

static void judge_absent_group(struct exam *exam, const struct kpack_group *group,
			       const char *target)
{
	const char *library = rocstrap_rocm_component_path(exam->rocm, group->component);
	string_list nothing = { 0 };

	if (library)
		exam_report(exam, FINDING_DEVICE_CODE_MISSING, ROCSTRAP_WARNING,
			    remedy_for_rocms_code(exam, &nothing, target),
			    "there is no %s kpack for %s or any other target, so the kernels of %s "
			    "fail with hipErrorInvalidImage",
			    group->name, target, library);
}

/* One group's file for the target is of no use to the other groups. */
static void judge_kpack_groups(struct exam *exam, const struct code_files *all, const char *target)
{
	for (size_t i = 0; i < COUNT_OF(kpack_groups); i++) {
		struct code_files group = *all;

		if (!is_needed(exam, kpack_groups[i].component))
			continue;
		group.kind = pool_printf(exam->pool, "%s kpack", kpack_groups[i].name);
		group.paths = (string_list){ 0 };
		FOR_EACH(path, all->paths)
			if (text_after(path_name(*path), kpack_groups[i].name))
				list_add(exam->pool, &group.paths, *path);
		if (group.paths.count)
			judge_files(exam, &group, target);
		else
			judge_absent_group(exam, &kpack_groups[i], target);
	}
}

static void judge_target(struct exam *exam, const struct device_code *code, const char *target)
{
	const string_list *installed_for = &exam->runtime->targets;
	size_t errors_before = findings_count_errors(exam->findings);
	bool installed_for_others = installed_for->count && !list_has(installed_for, target);
	bool has_kernels = code->kpack.paths.count || code->has_tensile_data;

	judge_files(exam, &code->bitcode, target);
	judge_tensile(exam, code, target);
	judge_files(exam, &code->kpack, target);
	if (findings_count_errors(exam->findings) > errors_before)
		return;
	/* In a ROCm without any kpack file, the libraries hold their own kernels. */
	if (code->kpack.paths.count)
		judge_kpack_groups(exam, &code->kpack, target);
	check_miopen_tuning(exam, target);
	if (installed_for_others || (code->expects_kpack && !has_kernels))
		exam_report(exam, FINDING_DEVICE_CODE_MISSING, ROCSTRAP_ERROR,
			    remedy_for_rocms_code(exam, installed_for, target),
			    "the ROCm at %s has no device package (kpack) for %s, so library "
			    "kernels fail with hipErrorInvalidImage",
			    exam->rocm->prefix, target);
}

static string_list below_libraries(const struct fs *fs, const rocstrap_rocm *rocm,
				   const char *pattern)
{
	string_list found = { 0 };

	FOR_EACH(directory, rocm->library_directories)
		list_extend(fs->pool, &found, fs_glob(fs, *directory, pattern));
	return found;
}

static struct code_files find_tensile_data(const struct exam *exam,
					   const struct tensile_library *library)
{
	return (struct code_files){
		.kind = pool_printf(exam->pool, "%s data", library->title),
		.mark = "gfx",
		.severity = library->severity,
		.effect = library->effect,
		.paths = tensile_files(exam, library),
	};
}

static struct device_code find_device_code(const struct exam *exam)
{
	const rocstrap_rocm *rocm = exam->rocm;
	const char *bitcode = rocstrap_rocm_component_path(rocm, "bitcode");
	struct fs fs = exam_rocm_fs(exam);
	struct device_code code = {
		.bitcode = { .kind = "device bitcode", .mark = "oclc_isa_version_" },
		.kpack = { .kind = "kpack", .mark = "gfx", .severity = ROCSTRAP_ERROR },
	};

	code.bitcode.severity = exam_needs_toolchain(exam) ? ROCSTRAP_ERROR : ROCSTRAP_WARNING;
	if (bitcode)
		code.bitcode.paths = fs_glob(&fs, bitcode, "oclc_isa_version_*.bc");
	for (size_t i = 0; i < TENSILE_LIBRARY_COUNT; i++) {
		code.tensile[i] = find_tensile_data(exam, &tensile_libraries[i]);
		if (code.tensile[i].paths.count)
			code.has_tensile_data = true;
	}
	code.linked = maths_libraries_linked(exam);
	code.kpack.paths = rocm_glob(&fs, rocm, ".kpack/*.kpack");
	if (rocm_component(rocm, "rocblas"))
		code.expects_kpack = below_libraries(&fs, rocm, "librocm_kpack.so*").count > 0;
	return code;
}

static string_list targets_in_use(const struct exam *exam)
{
	gpu_selection gpus = runtime_usable_gpus(exam->runtime, exam->pool, exam->gpus);
	string_list targets = { 0 };
	bool has_card;

	if (!gpus.count)
		gpus = exam->visible;
	has_card = exam_any_good_card(exam, &gpus);
	/* Beside a card, an integrated GPU needs no code: gpu-mixed says to hide it. */
	FOR_EACH(gpu, gpus)
		if (!has_card || (*gpu)->integrated <= 0)
			list_add_new(exam->pool, &targets, (*gpu)->effective_gfx);
	return targets;
}

bool check_code_within(struct exam *exam, const struct fs *fs, const char *path, const char *effect)
{
	struct pool *pool = exam->pool;
	string_list offered = gpu_targets_in_library(pool, fs_host_path(fs, path));
	string_list targets = targets_in_use(exam);
	bool lacks_any = false;

	FOR_EACH(target, targets) {
		const char *remedy;

		if (!offered.count || targets_cover(pool, &offered, *target))
			continue;
		if (rocm_owns_library(path_name(path)))
			remedy = remedy_for_rocms_code(exam, &offered, *target);
		else
			remedy = remedy_for_code(exam, &offered, *target);
		exam_report(exam, FINDING_DEVICE_CODE_MISSING, ROCSTRAP_WARNING, remedy,
			    "there is no code for %s within %s, only for %s, so %s", *target, path,
			    list_join(pool, &offered, ", "), effect);
		lacks_any = true;
	}
	return lacks_any;
}

static void check_kernel_holders(struct exam *exam)
{
	const rocstrap_runtime *runtime = exam->runtime;
	struct fs fs = exam_rocm_fs(exam);

	for (size_t i = 0; i < COUNT_OF(kernel_holders); i++) {
		const char *component = kernel_holders[i].component;
		const char *path = rocstrap_rocm_component_path(exam->rocm, component);

		if (path && is_needed(exam, component))
			check_code_within(exam, &fs, path, kernel_holders[i].effect);
	}
	fs.sysroot = runtime->plugin_in_store ? NULL : exam->fs.sysroot;
	if (runtime->plugin)
		check_code_within(exam, &fs, runtime->plugin,
				  "XLA's prebuilt kernels fail, such as those for autotuning");
}

void check_device_code(struct exam *exam)
{
	size_t errors_before = findings_count_errors(exam->findings);
	struct device_code code;
	string_list targets;

	if (!exam->rocm)
		return;
	targets = targets_in_use(exam);
	code = find_device_code(exam);
	FOR_EACH(target, targets)
		judge_target(exam, &code, *target);
	/* After an error, each library would only repeat that this ROCm is for other GPUs. */
	if (findings_count_errors(exam->findings) == errors_before)
		check_kernel_holders(exam);
}
