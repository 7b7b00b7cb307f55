/* The folders that ROCm's libraries must write: a temporary one for compiling, and MIOpen's two.
 * comgr and rocFFT keep caches too, but carry on without them. */
#include "doctor/exam.h"

#include <errno.h>
#include <sys/vfs.h>
#include <unistd.h>

#define USUAL_TEMPORARY "/tmp"

/* In the order in which LLVM and libstdc++ try them. */
static const char *const temporary_variables[] = { "TMPDIR", "TMP", "TEMP", "TEMPDIR" };

/* MIOpen goes by HOME, and ignores the XDG variables. */
static const struct miopen_folder {
	const char *variable, *below_home;
	const char *off_switch; /* NULL if only a build of MIOpen can do without it */
} folders[] = {
	{ "MIOPEN_USER_DB_PATH", ".config/miopen", NULL },
	{ "MIOPEN_CUSTOM_CACHE_DIR", ".cache/miopen", "MIOPEN_DISABLE_CACHE" },
};

/* The kinds of filesystem on which MIOpen leaves the home for the temporary directory. */
static const uint32_t networked_kinds[] = {
	0x6969,     /* NFS */
	0x517b,     /* SMB */
	0xfe534d42, /* SMB2 */
	0xff534d42, /* CIFS */
	0x73757245, /* Coda */
	0x7461636f, /* OCFS2 */
	0x5346414f, /* AFS */
	0x0bd00bd0, /* Lustre */
	0x00c36400, /* Ceph */
};

/* Those that are set. The first counts. */
static string_list set_temporary_variables(const struct exam *exam)
{
	string_list names = { 0 };

	for (size_t i = 0; i < COUNT_OF(temporary_variables); i++)
		if (context_variable(exam->ctx, temporary_variables[i]))
			list_add(exam->pool, &names, temporary_variables[i]);
	return names;
}

static const char *temporary_directory(const struct exam *exam)
{
	string_list names = set_temporary_variables(exam);

	if (!names.count)
		return USUAL_TEMPORARY;
	return path_absolute(exam->pool, context_variable(exam->ctx, names.items[0]));
}

static const char *nearest_that_exists(const struct fs *fs, const char *path)
{
	while (!fs_exists(fs, path) && !text_equal(path, "/"))
		path = path_parent(fs->pool, path);
	return path;
}

/* The errno of writing in `folder`, or of making it; 0 if that would work. Nothing is written. */
static int obstacle_to_writing(const struct fs *fs, const char *folder)
{
	folder = nearest_that_exists(fs, folder);
	if (!fs_is_directory(fs, folder))
		return ENOTDIR;
	if (access(fs_host_path(fs, folder), W_OK | X_OK) < 0)
		return errno;
	return 0;
}

/* No library makes this directory. A sysroot need not hold it, if this machine does. */
static int obstacle_to_temporary(const struct exam *exam, const char *directory)
{
	if (fs_exists(&exam->fs, directory))
		return obstacle_to_writing(&exam->fs, directory);
	return fs_is_directory(HOST_FS(exam->pool), directory) ? 0 : ENOENT;
}

static void check_temporary_directory(struct exam *exam)
{
	struct pool *pool = exam->pool;
	string_list names = set_temporary_variables(exam);
	const char *directory = temporary_directory(exam);
	int obstacle = obstacle_to_temporary(exam, directory);
	const char *remedy = NULL;

	if (!obstacle)
		return;
	if (names.count && !obstacle_to_temporary(exam, USUAL_TEMPORARY))
		remedy = pool_printf(pool, "unset %s", list_join(pool, &names, " "));
	exam_report(exam, FINDING_TMPDIR_UNWRITABLE, ROCSTRAP_WARNING, remedy,
		    "HIP and MIOpen compile kernels in %s%s, which cannot be written (%s)",
		    names.count ? pool_printf(pool, "%s=", names.items[0]) : "", directory,
		    text_errno(pool, obstacle));
}

static bool is_networked(const struct fs *fs, const char *path)
{
	struct statfs status;

	if (statfs(fs_host_path(fs, nearest_that_exists(fs, path)), &status) < 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(networked_kinds); i++)
		if ((uint32_t)status.f_type == networked_kinds[i])
			return true;
	return false;
}

/* Docker gives HOME=/ to a user that the image does not know. */
static const char *miopen_home(const struct exam *exam)
{
	const char *home = context_variable(exam->ctx, "HOME");

	if (!home || text_equal(home, "/"))
		return temporary_directory(exam);
	return path_absolute(exam->pool, home);
}

static const char *place_of(const struct exam *exam, const struct miopen_folder *folder)
{
	struct pool *pool = exam->pool;
	const char *named = context_variable(exam->ctx, folder->variable);
	const char *usual = path_join(pool, miopen_home(exam), folder->below_home);

	if (named && named[0] == '~')
		return path_absolute(pool, path_join(pool, miopen_home(exam), named + 1));
	if (named)
		return path_absolute(pool, named);
	if (is_networked(&exam->fs, usual))
		return path_join(pool, temporary_directory(exam), folder->below_home);
	return usual;
}

static bool is_switched_off(const struct exam *exam, const struct miopen_folder *folder)
{
	const char *value =
		folder->off_switch ? context_variable(exam->ctx, folder->off_switch) : NULL;

	return value && text_matches(text_lower(exam->pool, value), "1|on|yes|true|enable|enabled");
}

static void check_miopen_folders(struct exam *exam)
{
	struct pool *pool = exam->pool;
	string_list problems = { 0 };
	string_list settings = { 0 };

	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		const char *place = place_of(exam, &folders[i]);
		int obstacle = obstacle_to_writing(&exam->fs, place);

		if (!obstacle || is_switched_off(exam, &folders[i]))
			continue;
		list_addf(pool, &problems, "%s (%s)", place, text_errno(pool, obstacle));
		/* A fixed name in /tmp would let another user plant kernels there. */
		list_addf(pool, &settings, "%s=\"$(mktemp -d)\"", folders[i].variable);
	}
	if (!problems.count)
		return;
	exam_report(exam, FINDING_CACHE_UNWRITABLE, ROCSTRAP_WARNING,
		    pool_printf(pool, "export %s  # a lasting folder of yours saves time",
				list_join(pool, &settings, " ")),
		    "MIOpen cannot write %s, so convolutions fail with miopenStatusInternalError",
		    list_join(pool, &problems, " or "));
}

void check_maths_caches(struct exam *exam)
{
	if (!exam->rocm)
		return;
	check_temporary_directory(exam);
	if (rocm_component(exam->rocm, "miopen"))
		check_miopen_folders(exam);
}
