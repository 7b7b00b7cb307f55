/* Variables that point at nothing, or hold a value that a client would refuse. */
#include "doctor/exam.h"
#include "pjrt/client_options.h"

static const struct path_variable {
	const char *name;
	const char *content; /* what the directory must hold; "" if it only has to exist */
	int severity;        /* a note if only hipcc and build systems read it */
} path_variables[] = {
	{ "ROCM_PATH", "", ROCSTRAP_WARNING },
	{ "ROCM_HOME", "", ROCSTRAP_WARNING },
	{ "HIP_PATH", "", ROCSTRAP_WARNING },
	{ "HIP_LIB_PATH", "", ROCSTRAP_NOTE },
	{ "HSA_PATH", "", ROCSTRAP_NOTE },
	{ "HIP_CLANG_PATH", "", ROCSTRAP_NOTE },
	{ "ROCM_LIBRARY_PATH", "", ROCSTRAP_WARNING },
	{ "HIP_DEVICE_LIB_PATH", "ocml.bc", ROCSTRAP_WARNING },
	{ "DEVICE_LIB_PATH", "ocml.bc", ROCSTRAP_WARNING },
	{ "LLVM_PATH", "bin/ld.lld", ROCSTRAP_WARNING },
	{ "JAX_ROCM_PLUGIN_INTERNAL_BITCODE_PATH", "", ROCSTRAP_WARNING },
	{ "JAX_ROCM_PLUGIN_INTERNAL_LLD_PATH", "", ROCSTRAP_WARNING },
};

static void check_path_variable(struct exam *exam, const struct path_variable *variable)
{
	const char *name = variable->name;
	const char *value = context_variable(exam->ctx, name);
	const char *wanted;

	/* A list of directories is not judged. */
	if (!value || strchr(value, ':'))
		return;
	wanted = path_join(exam->pool, value, variable->content);
	if (!fs_exists(&exam->fs, wanted))
		exam_report(exam, FINDING_PATH_STALE, variable->severity,
			    pool_printf(exam->pool, "unset %s", name),
			    "%s=%s is stale: there is no %s", name, value, wanted);
}

/* clang looks for the bitcode at one place below ROCM_PATH, unless it is told another. */
static void check_shape_of_rocm_path(struct exam *exam)
{
	const char *root = context_variable(exam->ctx, "ROCM_PATH");
	const char *bitcode;

	if (!exam->rocm || !root || context_variable(exam->ctx, "HIP_DEVICE_LIB_PATH"))
		return;
	bitcode = rocstrap_rocm_component_path(exam->rocm, "bitcode");
	if (!bitcode || !fs_exists(&exam->fs, root))
		return;
	if (fs_exists(&exam->fs, path_join(exam->pool, root, "amdgcn/bitcode")))
		return;
	exam_report(exam, FINDING_ROCM_PATH_SHAPE, ROCSTRAP_WARNING, NULL,
		    "ROCM_PATH=%s has no amdgcn/bitcode, so clang says \"cannot find ROCm device "
		    "library\"; the bitcode is in %s",
		    root, bitcode);
}

void check_paths(struct exam *exam)
{
	for (size_t i = 0; i < COUNT_OF(path_variables); i++)
		check_path_variable(exam, &path_variables[i]);
	check_shape_of_rocm_path(exam);
}

void check_client_variables(struct exam *exam)
{
	AUTO_ERROR *error = NULL;
	AUTO_VALUES(options);

	if (client_options_from_variables(exam->ctx, &options, &error) < 0)
		exam_report_error(exam, FINDING_CLIENT_VARIABLE, error);
}
