/* Variables that bring in part of another ROCm, or point a library at the wrong data. */
#include "doctor/maths_data.h"

#include "base/file.h"

#define SYSTEM_PRELOADS "/etc/ld.so.preload"

enum {
	SYSTEM_PRELOADS_MAX = 64 << 10
};

/* Each names a part of the toolchain for XLA, or for the clang within comgr, which compiles HIP's,
 * MIOpen's and rocFFT's kernels. `rocstrap env` clears them, or points them at the ROCm in use. */
static const char *const toolchain_variables[] = {
	"HIP_PATH",
	"HIP_DEVICE_LIB_PATH",
	"DEVICE_LIB_PATH",
	"LLVM_PATH",
	"JAX_ROCM_PLUGIN_INTERNAL_BITCODE_PATH",
	"JAX_ROCM_PLUGIN_INTERNAL_LLD_PATH",
};

/* Only hipcc and build systems read these. */
static const char *const build_variables[] = { "HIP_CLANG_PATH", "HIP_LIB_PATH", "HSA_PATH" };

static const char *unset_command(const struct exam *exam, const char *name)
{
	return pool_printf(exam->pool, "unset %s", name);
}

/* As the kernel knows it; NULL if there is none. */
static const char *hip_in_use(const struct exam *exam)
{
	const char *path = exam->rocm ? rocstrap_rocm_component_path(exam->rocm, "hip") : NULL;
	struct fs fs;

	if (!path)
		return NULL;
	fs = exam_rocm_fs(exam);
	return fs_host_path(&fs, path);
}

/* Says whether it reported. */
static bool check_origin(struct exam *exam, const char *name, const char *path, const char *hip)
{
	const char *other = other_rocm_around(&exam->fs, path, hip);

	if (other)
		exam_report(exam, FINDING_VARIABLE_STRAY, ROCSTRAP_WARNING,
			    unset_command(exam, name),
			    "%s brings in %s, from the ROCm at %s, but the one at %s is in use",
			    name, path, other, exam->rocm->prefix);
	return other != NULL;
}

/* Such a library looks nowhere else once its variable is set, even to nothing. */
static bool check_tensile_variable(struct exam *exam, const char *name, const char *value)
{
	for (size_t i = 0; i < TENSILE_LIBRARY_COUNT; i++) {
		const struct tensile_library *library = &tensile_libraries[i];

		if (!text_equal(library->variable, name))
			continue;
		if (*value && tensile_files_in(&exam->fs, value).count)
			return false;
		exam_report(exam, FINDING_VARIABLE_STRAY, ROCSTRAP_WARNING,
			    unset_command(exam, name),
			    "%s=%s names no directory with a TensileLibrary file, and %s looks "
			    "nowhere else",
			    name, value, library->title);
		return true;
	}
	return false;
}

/* Says whether the path is one of the ROCm's own. */
static bool lies_in_rocm(const struct exam *exam, const char *path)
{
	const char *real = fs_realpath(&exam->fs, path);
	struct fs fs = exam_rocm_fs(exam);

	FOR_EACH(root, exam->rocm->roots) {
		const char *real_root = fs_realpath(&fs, *root);

		if (real && real_root && path_within(real, real_root))
			return true;
	}
	return false;
}

static void check_data_path(struct exam *exam, const char *name, const char *path, const char *hip)
{
	/* kpack puts the GPU's target in the place of this word. */
	if (strstr(path, "@GFXARCH@"))
		path = path_parent(exam->pool, path);
	if (!fs_exists(&exam->fs, path)) {
		exam_report(exam, FINDING_PATH_STALE, ROCSTRAP_WARNING, unset_command(exam, name),
			    "%s is stale: there is no %s", name, path);
		return;
	}
	if (!exam->rocm || variable_is_kept(exam->ctx, exam->pool, name))
		return;
	if (check_origin(exam, name, path, hip) || lies_in_rocm(exam, path))
		return;
	exam_report(exam, FINDING_VARIABLE_STRAY, ROCSTRAP_WARNING,
		    pool_printf(exam->pool, "unset %s  # if you mean it, list it in ROCSTRAP_KEEP",
				name),
		    "%s names %s, which is no part of the ROCm at %s; rocstrap clears it, but "
		    "programs that start without rocstrap obey it",
		    name, path, exam->rocm->prefix);
}

static void check_data_variable(struct exam *exam, const char *name, const char *hip)
{
	const char *value = context_getenv(exam->ctx, name);
	string_list paths = text_split(exam->pool, value, ":");

	if (!value || check_tensile_variable(exam, name, value))
		return;
	FOR_EACH(path, paths)
		check_data_path(exam, name, *path, hip);
}

/* Whether the ROCm in use has a library of that name, in any version, and it is another file. */
static bool displaces_own_library(const struct exam *exam, const char *path)
{
	const char *name = path_name(path);
	struct fs fs = exam_rocm_fs(exam);
	bool has_namesake = false;
	size_t stem_length;

	if (!exam->rocm || path[0] != '/' || !rocm_owns_library(name))
		return false;
	stem_length = (size_t)(strstr(name, ".so") - name) + strlen(".so");
	FOR_EACH(library, exam->rocm->libraries) {
		if (strncmp(path_name(*library), name, stem_length) != 0)
			continue;
		if (file_is_same(fs_host_path(&fs, *library), fs_host_path(&exam->fs, path)))
			return false;
		has_namesake = true;
	}
	return has_namesake && fs_is_file(&exam->fs, path);
}

/* As divide_libraries(). A copy that lies in no ROCm is a stray here too, since rocstrap refuses to
 * load a plugin beside it. `env` leaves it, as the user may have built it for another program. */
static void find_strays(const struct exam *exam, const char *value, const char *hip,
			string_list *strays, string_list *rest)
{
	string_list others = { 0 };

	divide_libraries(&exam->fs, value, hip, strays, &others);
	FOR_EACH(entry, others)
		list_add(exam->pool, displaces_own_library(exam, *entry) ? strays : rest, *entry);
}

static void check_system_preloads(struct exam *exam, const char *hip)
{
	struct pool *pool = exam->pool;
	const char *text = fs_read(&exam->fs, SYSTEM_PRELOADS, SYSTEM_PRELOADS_MAX);
	string_list lines = text_split(pool, text, "\n");
	string_list strays = { 0 };
	string_list rest = { 0 };
	const char *names;

	FOR_EACH(line, lines) {
		const char *entries = pool_strndup(pool, *line, strcspn(*line, "#"));

		find_strays(exam, text_replace(pool, entries, "\t", " "), hip, &strays, &rest);
	}
	if (!strays.count)
		return;
	names = list_join(pool, &strays, " and ");
	exam_report(exam, FINDING_LIBRARY_MIXED, ROCSTRAP_WARNING,
		    pool_printf(pool, "As root, take %s out of " SYSTEM_PRELOADS ".", names),
		    SYSTEM_PRELOADS " loads %s into every program, from another ROCm than the one "
				    "at %s",
		    names, exam->rocm->prefix);
}

/* XLA and MIOpen read it, and ROCm 6's comgr takes headers from there. What only rocstrap or its
 * hook can start never sees it. */
static void check_rocm_path(struct exam *exam, const char *hip)
{
	const char *path = context_variable(exam->ctx, "ROCM_PATH");

	if (path && hip && exam->runtime->origin != ROCM_IN_STORE && !exam->preloaded)
		check_origin(exam, "ROCM_PATH", path, hip);
}

static void check_build_variable(struct exam *exam, const char *name, const char *hip)
{
	const char *path = context_variable(exam->ctx, name);
	const char *other = path ? other_rocm_around(&exam->fs, path, hip) : NULL;

	if (other)
		exam_report(
			exam, FINDING_VARIABLE_STRAY, ROCSTRAP_NOTE, unset_command(exam, name),
			"%s leads hipcc to the ROCm at %s, but the one at %s is in use; XLA and "
			"the libraries do not read it",
			name, other, exam->rocm->prefix);
}

static void check_library_variable(struct exam *exam, const char *name, const char *hip)
{
	struct pool *pool = exam->pool;
	string_list strays = { 0 };
	string_list rest = { 0 };
	const char *remedy = unset_command(exam, name);

	find_strays(exam, context_variable(exam->ctx, name), hip, &strays, &rest);
	if (!strays.count || variable_is_kept(exam->ctx, pool, name))
		return;
	if (rest.count) {
		const char *value = join_libraries(pool, name, &rest);

		remedy = pool_printf(pool, "export %s=%s", name, text_quote(pool, value));
	}
	exam_report(exam, FINDING_VARIABLE_STRAY, ROCSTRAP_WARNING, remedy,
		    "%s loads %s, from another ROCm than the one at %s", name,
		    list_join(pool, &strays, " and "), exam->rocm->prefix);
}

void check_stray_variables(struct exam *exam)
{
	const char *hip = hip_in_use(exam);

	for (size_t i = 0; i < DATA_VARIABLE_COUNT; i++)
		check_data_variable(exam, data_variables[i], hip);
	for (size_t i = 0; i < LIBRARY_VARIABLE_COUNT; i++)
		check_library_variable(exam, library_variables[i], hip);
	for (size_t i = 0; i < COUNT_OF(toolchain_variables); i++) {
		const char *path = context_variable(exam->ctx, toolchain_variables[i]);

		if (path)
			check_origin(exam, toolchain_variables[i], path, hip);
	}
	for (size_t i = 0; i < COUNT_OF(build_variables); i++)
		check_build_variable(exam, build_variables[i], hip);
	check_rocm_path(exam, hip);
	check_system_preloads(exam, hip);
}
