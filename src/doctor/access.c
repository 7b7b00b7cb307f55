/* Whether this process can open the device files, and what its container allows it. */
#include "doctor/policy.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PASS_DEVICES \
	"Start the container with `--device=/dev/kfd --device=/dev/dri`, or with " \
	"`rocstrap shell IMAGE`."

enum {
	SMALL_SHM_BYTES = 64 << 20, /* what Docker gives by default */
	GROUP_FILE_BYTES_MAX = 16 << 20,
	GROUP_MAY_USE = S_IRGRP | S_IWGRP,
};

struct device_group {
	const char *name;    /* NULL if it has none */
	string_list members; /* known only on the real root */
};

static struct device_group group_in_sysroot(const struct exam *exam, gid_t gid)
{
	const char *text = fs_read(&exam->fs, "/etc/group", GROUP_FILE_BYTES_MAX);
	const char *pattern = pool_printf(exam->pool, "*:*:%u:*", gid);
	string_list lines = text_split(exam->pool, text, "\n");
	struct device_group group = { 0 };

	FOR_EACH(line, lines) {
		if (text_matches(*line, pattern)) {
			group.name = pool_strndup(exam->pool, *line, strcspn(*line, ":"));
			break;
		}
	}
	return group;
}

static struct device_group look_up_group(const struct exam *exam, gid_t gid)
{
	struct device_group group = { 0 };
	struct group *found = NULL;
	struct group entry;
	char space[16 << 10];

	if (exam->fs.sysroot)
		return group_in_sysroot(exam, gid);
	if (getgrgid_r(gid, &entry, space, sizeof space, &found) != 0 || !found)
		return group;
	group.name = pool_strdup(exam->pool, entry.gr_name);
	for (char **member = entry.gr_mem; *member; member++)
		list_add(exam->pool, &group.members, pool_strdup(exam->pool, *member));
	return group;
}

static bool lists_this_user(const struct device_group *group)
{
	struct passwd *found = NULL;
	struct passwd entry;
	char space[4096];

	if (!group->members.count)
		return false;
	if (getpwuid_r(geteuid(), &entry, space, sizeof space, &found) != 0 || !found)
		return false;
	return list_has(&group->members, entry.pw_name);
}

/* The group as a shell command names it. */
static const char *group_word(struct pool *pool, const struct device_group *group, gid_t gid)
{
	return group->name ? text_quote(pool, group->name) : pool_printf(pool, "%u", gid);
}

static const char *remedy_for_denial(const struct exam *exam, const char *path,
				     const struct stat *status, const struct device_group *group)
{
	struct pool *pool = exam->pool;
	const char *name = group_word(pool, group, status->st_gid);
	bool group_may_use = (status->st_mode & GROUP_MAY_USE) == GROUP_MAY_USE;

	if (!group_may_use || status->st_gid == 0)
		return pool_printf(pool,
				   "Run `sudo chgrp render %s && sudo chmod g+rw %s`, and make it "
				   "last with a udev rule. Unless `id` lists that group, also run "
				   "`sudo usermod -aG render \"$USER\"` and log in again.",
				   path, path);
	if (exam_in_container(exam))
		return pool_printf(pool,
				   "Start the container with `--group-add %u`; with rootless "
				   "podman, `--group-add keep-groups`.",
				   status->st_gid);
	if (lists_this_user(group))
		return pool_printf(pool,
				   "You joined that group after this session began. Log in again, "
				   "or run `newgrp %s`.",
				   name);
	return pool_printf(pool,
			   "Run `sudo usermod -aG %s \"$USER\"` and log in again. For a container: "
			   "`--group-add %u`.",
			   name, status->st_gid);
}

/* No group and no chmod mends this. */
static void report_policy(struct exam *exam, const char *path, const char *consequence)
{
	struct policy_verdict policy = policy_for_device(exam, path);

	exam_report(exam, FINDING_DEVICE_POLICY, ROCSTRAP_ERROR, policy.remedy,
		    "permission to open %s is denied%s. Its mode is not the cause: %s", path,
		    consequence, policy.cause);
}

/* For a device file that cannot even be looked at. */
static void report_unreachable(struct exam *exam, const char *path, const char *consequence)
{
	const char *directory = path_parent(exam->pool, path);
	struct stat status;
	int found = stat(fs_host_path(&exam->fs, directory), &status);

	if (found < 0 || mode_allows(&status, S_IXOTH)) {
		report_policy(exam, path, consequence);
		return;
	}
	exam_report(exam, FINDING_DEVICE_DENIED, ROCSTRAP_ERROR,
		    pool_printf(exam->pool, "sudo chmod a+rx %s", directory),
		    "permission to open %s is denied%s: %s has mode %04o", path, consequence,
		    directory, status.st_mode & ALLPERMS);
}

static void report_denied(struct exam *exam, const char *path, const char *consequence)
{
	struct stat status = { 0 };
	struct device_group group;

	if (stat(fs_host_path(&exam->fs, path), &status) < 0) {
		report_unreachable(exam, path, consequence);
		return;
	}
	if (mode_allows(&status, S_IROTH | S_IWOTH)) {
		report_policy(exam, path, consequence);
		return;
	}
	group = look_up_group(exam, status.st_gid);
	exam_report(exam, FINDING_DEVICE_DENIED, ROCSTRAP_ERROR,
		    remedy_for_denial(exam, path, &status, &group),
		    "permission to open %s is denied%s: it has mode %04o and belongs to the group "
		    "%s (gid %u)",
		    path, consequence, status.st_mode & ALLPERMS,
		    group_word(exam->pool, &group, status.st_gid), status.st_gid);
}

static void report_missing(struct exam *exam, const char *paths, int severity)
{
	if (exam_in_container(exam))
		exam_report(exam, FINDING_DEVICE_MISSING, severity, PASS_DEVICES,
			    "the kernel has the GPU, but this container lacks %s", paths);
	else
		exam_report(exam, FINDING_DEVICE_MISSING, severity,
			    "In a container, pass `--device=/dev/kfd --device=/dev/dri`. On the "
			    "host, run `sudo udevadm trigger`.",
			    "the kernel has the GPU, but %s is missing", paths);
}

static void report_hidden(struct exam *exam, const char *paths, int severity)
{
	exam_report(exam, FINDING_DEVICE_CGROUP, severity,
		    "Ask the scheduler for GPUs, as in `srun --gpus=1`. " PASS_DEVICES,
		    "a device cgroup hides %s", paths);
}

static void report_failed(struct exam *exam, const char *path, int number)
{
	exam_report(exam, FINDING_DEVICE_FAILED, ROCSTRAP_ERROR, NULL,
		    "%s does not open (%s), which stops the runtime for every GPU", path,
		    text_errno(exam->pool, number));
}

static bool has_kfd_node(const rocstrap_gpus *gpus)
{
	FOR_EACH(gpu, gpus->list)
		if (gpu->node >= 0)
			return true;
	return false;
}

static void check_kfd(struct exam *exam)
{
	int number = exam->gpus->kfd_errno;

	if (!number || !has_kfd_node(exam->gpus))
		return;
	if (number == EACCES)
		report_denied(exam, "/dev/kfd", "");
	else if (number == ENOENT)
		report_missing(exam, "/dev/kfd", ROCSTRAP_ERROR);
	else if (number == EPERM)
		report_hidden(exam, "/dev/kfd", ROCSTRAP_ERROR);
	else
		report_failed(exam, "/dev/kfd", number);
}

static void check_render_nodes(struct exam *exam)
{
	struct pool *pool = exam->pool;
	int severity = ROCSTRAP_ERROR;
	string_list missing = { 0 };
	string_list hidden = { 0 };

	FOR_EACH(gpu, exam->gpus->list) {
		const char *path = gpu->render_node ? gpu->render_node : gpu_label(pool, gpu);

		/* Being given only some of the GPUs is how containers and schedulers work. */
		if (gpu->hsa_node >= 0)
			severity = ROCSTRAP_NOTE;
		if (gpu->cause == GPU_CGROUP || gpu->render_errno == EPERM)
			list_add(pool, &hidden, path);
		else if (gpu->render_errno == ENOENT)
			list_add(pool, &missing, path);
		else if (gpu->render_errno == EACCES)
			report_denied(exam, path, ", which stops the runtime for every GPU");
		else if (gpu->render_errno)
			report_failed(exam, path, gpu->render_errno);
	}
	if (missing.count)
		report_missing(exam, list_join(pool, &missing, ", "), severity);
	if (hidden.count)
		report_hidden(exam, list_join(pool, &hidden, ", "), severity);
}

void check_access(struct exam *exam)
{
	check_kfd(exam);
	check_render_nodes(exam);
}

void check_shared_memory(struct exam *exam)
{
	struct statvfs space;
	unsigned long bytes;

	if (exam->visible.count < 2)
		return;
	if (statvfs(fs_host_path(&exam->fs, "/dev/shm"), &space) < 0)
		return;
	/* A tmpfs without a limit reports a size of zero. */
	bytes = space.f_blocks * space.f_frsize;
	if (bytes == 0 || bytes > SMALL_SHM_BYTES)
		return;
	exam_report(exam, FINDING_SHM_SMALL, ROCSTRAP_WARNING, NULL,
		    "/dev/shm holds only %lu MiB, and RCCL needs more to use %zu GPUs together",
		    bytes >> 20, exam->visible.count);
}
