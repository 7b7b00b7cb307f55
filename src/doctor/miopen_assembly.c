/* Debian and Ubuntu build MIOpen without its assembly kernels, which they cannot call free, but
 * leave in the solvers that ask for them. */
#include "doctor/exam.h"

#define SWITCH "MIOPEN_DEBUG_GCN_ASM_KERNELS"
/* The package's copyright file lists the sources that it was built without. */
#define COPYRIGHT_FILES "share/doc/libmiopen[0-9]*/copyright"
#define ASSEMBLY_SOURCES "src/kernels/*.s"

enum {
	COPYRIGHT_BYTES_MAX = 1 << 20
};

/* The field goes on over the lines that start with a blank. */
static bool excludes_assembly(struct pool *pool, const char *copyright)
{
	string_list lines = text_split(pool, copyright, "\r\n");
	bool in_field = false;

	FOR_EACH(line, lines) {
		string_list words = text_split(pool, *line, BLANKS);

		if (!strchr(" \t", **line))
			in_field = text_after(*line, "Files-Excluded:") != NULL;
		if (in_field && list_has(&words, ASSEMBLY_SOURCES))
			return true;
	}
	return false;
}

static bool is_switched_off(const struct exam *exam)
{
	const char *value = context_variable(exam->ctx, SWITCH);

	return value &&
	       text_matches(text_lower(exam->pool, value), "0|off|no|false|disable|disabled");
}

void check_miopen_assembly(struct exam *exam)
{
	const char *library =
		exam->rocm ? rocstrap_rocm_component_path(exam->rocm, "miopen") : NULL;

	if (!library || is_switched_off(exam))
		return;

	struct fs fs = exam_rocm_fs(exam);
	string_list files = rocm_glob(&fs, exam->rocm, COPYRIGHT_FILES);
	FOR_EACH(file, files) {
		if (!excludes_assembly(exam->pool, fs_read(&fs, *file, COPYRIGHT_BYTES_MAX)))
			continue;
		exam_report(exam, FINDING_MIOPEN_ASSEMBLY_MISSING, ROCSTRAP_WARNING,
			    "export " SWITCH "=0  # or `rocstrap install`, whose MIOpen has them",
			    "%s was built without its assembly kernels and still chooses them, so "
			    "common convolutions fail with \"Failed to load kernel source\"",
			    library);
	}
}
