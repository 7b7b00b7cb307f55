#include "doctor/maths_data.h"

#include "doctor/code_targets.h"
#include "rocm/closure.h"

/* The index that a library opens first. Releases before lazy loading have one for all targets. */
#define COMMON_INDEXES "TensileLibrary.dat*|TensileLibrary.yaml"
#define TENSILE_INDEXES "TensileLibrary_lazy_gfx*|TensileLibrary_gfx*|" COMMON_INDEXES
/* AMD tunes MIOpen for each of these, and for few others. */
#define TUNED_TARGETS "gfx908|gfx90a|gfx942|gfx950"
#define MIOPEN_DATA_VARIABLE "MIOPEN_SYSTEM_DB_PATH"

const struct tensile_library tensile_libraries[TENSILE_LIBRARY_COUNT] = {
	{
		.title = "rocBLAS",
		.folder = "rocblas",
		.variable = "ROCBLAS_TENSILE_LIBPATH",
		.targets = "*",
		.severity = ROCSTRAP_ERROR,
		.effect = "rocBLAS ends the process with \"Cannot read TensileLibrary\"",
	},
	{
		.title = "hipBLASLt",
		.folder = "hipblaslt",
		.variable = "HIPBLASLT_TENSILE_LIBPATH",
		.targets = "gfx90a|gfx94?|gfx95?|gfx11??|gfx12??",
		.severity = ROCSTRAP_WARNING,
		.effect = "the matrix products that XLA gives to hipBLASLt fail; with the newest "
			  "plugins, those include f64",
	},
	{
		.title = "hipSPARSELt",
		.folder = "hipsparselt",
		.variable = "ROCSPARSELT_TENSILE_LIBPATH",
		.targets = "gfx942|gfx950",
		.severity = ROCSTRAP_NOTE,
		.effect = "its sparse products fail, though XLA makes none",
	},
};

string_list tensile_files_in(const struct fs *fs, const char *directory)
{
	struct pool *pool = fs->pool;
	/* There are thousands of files, and unlike a glob, a listing does not stat each. */
	string_list names = fs_list(fs, directory, TENSILE_INDEXES "|gfx*");
	string_list files = { 0 };

	/* One index for all targets names none, so the kernels beside it must tell. */
	if (fs_list(fs, directory, COMMON_INDEXES).count)
		list_extend(pool, &names, fs_list(fs, directory, "Kernels*gfx*"));
	FOR_EACH(name, names) {
		const char *path = path_join(pool, directory, *name);
		bool is_folder_of_target = text_after(*name, "gfx") != NULL;

		/* A package that was removed may have left its folder, or a link to nothing. */
		if (!is_folder_of_target && !fs_is_file(fs, path))
			continue;
		if (is_folder_of_target && !fs_list(fs, path, TENSILE_INDEXES).count)
			continue;
		list_add(pool, &files, path);
	}
	return files;
}

/* The ROCm's own folders for that library's data. */
static string_list data_directories(const struct exam *exam, const struct tensile_library *library)
{
	struct pool *pool = exam->pool;
	const char *plain = pool_printf(pool, "%s/library", library->folder);
	const char *versioned = pool_printf(pool, "%s/[0-9]*/library", library->folder);
	struct fs fs = exam_rocm_fs(exam);
	string_list directories = { 0 };

	FOR_EACH(directory, exam->rocm->library_directories) {
		list_extend(pool, &directories, fs_glob(&fs, *directory, plain));
		list_extend(pool, &directories, fs_glob(&fs, *directory, versioned));
	}
	return directories;
}

string_list tensile_files(const struct exam *exam, const struct tensile_library *library)
{
	struct pool *pool = exam->pool;
	const char *named = context_variable(exam->ctx, library->variable);
	string_list directories = data_directories(exam, library);
	struct fs fs = exam_rocm_fs(exam);
	string_list files = { 0 };

	if (named && variable_is_kept(exam->ctx, pool, library->variable))
		return tensile_files_in(&exam->fs, named);
	FOR_EACH(directory, directories)
		list_extend(pool, &files, tensile_files_in(&fs, *directory));
	return files;
}

string_list maths_libraries_linked(const struct exam *exam)
{
	const rocstrap_runtime *runtime = exam->runtime;
	const struct fs *fs = runtime->plugin_in_store ? HOST_FS(exam->pool) : &exam->fs;
	string_list names = { 0 };
	struct closure closure;

	if (!runtime->plugin)
		return names;
	closure_start(&closure, exam->ctx, exam->pool, exam->rocm);
	/* check_libraries() reports a plugin that cannot be read. */
	if (closure_add(&closure, fs, runtime->plugin, NULL) < 0)
		return names;
	FOR_EACH(object, closure.objects)
		list_add(exam->pool, &names, (*object)->name);
	return names;
}

const char *tensile_library_in_use(const struct exam *exam, const struct tensile_library *library,
				   const string_list *linked)
{
	const char *path = rocstrap_rocm_component_path(exam->rocm, library->folder);
	const char *stem = pool_printf(exam->pool, "lib%s.so", library->folder);

	FOR_EACH(name, *linked)
		if (text_after(*name, stem))
			return path;
	/* A plugin may also open it by name. A folder that has lost its data is a fault anyway. */
	return data_directories(exam, library).count ? path : NULL;
}

void check_miopen_tuning(struct exam *exam, const char *target)
{
	struct pool *pool = exam->pool;
	struct fs fs = exam_rocm_fs(exam);
	string_list directories = rocm_glob(&fs, exam->rocm, "share/miopen/db");
	const char *library = rocstrap_rocm_component_path(exam->rocm, "miopen");
	/* The number of compute units follows the target, as in gfx90a68.db.txt. */
	const char *of_target = pool_printf(pool, "%s*", target);
	const char *named = context_variable(exam->ctx, MIOPEN_DATA_VARIABLE);
	string_list nothing = { 0 };
	const char *place;

	if (!text_matches(target, TUNED_TARGETS) || (!directories.count && !library))
		return;
	if (named && variable_is_kept(exam->ctx, pool, MIOPEN_DATA_VARIABLE)) {
		fs = exam->fs;
		directories = (string_list){ 0 };
		list_add(pool, &directories, named);
	}
	FOR_EACH(directory, directories)
		if (fs_list(&fs, *directory, of_target).count)
			return;
	if (directories.count)
		place = pool_printf(pool, "in %s", directories.items[0]);
	else
		place = pool_printf(pool, "or any other target beside %s", library);
	exam_report(
		exam, FINDING_DEVICE_CODE_MISSING, ROCSTRAP_NOTE,
		remedy_for_rocms_code(exam, &nothing, target),
		"there is no MIOpen database for %s %s, so each new convolution is slow to start",
		target, place);
}
