#include "base/file.h"
#include "install/assemble.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* For filesystems without hard links, and for files of another user in a shared home. */
static int copy_file(int from, int to, const char *name)
{
	AUTO_CLOSE int in = -1, out = -1;
	char target[PATH_MAX];
	ssize_t size = readlinkat(from, name, target, sizeof target - 1);
	struct stat status;

	if (size >= 0) {
		target[size] = '\0';
		return symlinkat(target, to, name);
	}
	in = openat(from, name, O_RDONLY | O_CLOEXEC);
	if (in < 0 || fstat(in, &status) < 0)
		return -1;
	out = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0555);
	if (out < 0)
		return -1;
	while ((size = sendfile(out, in, NULL, 1 << 30)) > 0)
		continue;
	return size < 0 ? -1 : futimens(out, (struct timespec[]){ status.st_atim, status.st_mtim });
}

static bool is_directory(int parent, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(parent, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

static int link_directory(int from_parent, const char *from_name, int to_parent, const char *to_name,
			  rocstrap_error **err)
{
	AUTO_CLOSE int to = -1, from = -1;
	int result = 0;
	DIR *stream;

	/* O_NOFOLLOW keeps one wheel's files from going through another's link. */
	if ((mkdirat(to_parent, to_name, 0777) < 0 && errno != EEXIST) ||
	    (to = openat(to_parent, to_name, DIRECTORY_FLAGS)) < 0)
		return error_from_errno(err, errno, "cannot make the directory %s", to_name);
	from = openat(from_parent, from_name, DIRECTORY_FLAGS);
	stream = from < 0 ? NULL : fdopendir(from);
	if (!stream)
		return error_from_errno(err, errno, "cannot read %s", from_name);
	from = -1;
	for (const struct dirent *entry; result == 0 && (entry = readdir(stream));) {
		const char *name = entry->d_name;

		if (text_equal(name, ".") || text_equal(name, ".."))
			continue;
		if (is_directory(dirfd(stream), entry))
			result = link_directory(dirfd(stream), name, to, name, err);
		else if (linkat(dirfd(stream), name, to, name, 0) < 0 && errno != EEXIST &&
			 copy_file(dirfd(stream), to, name) < 0 && errno != EEXIST)
			result = error_from_errno(err, errno, "cannot write %s", name);
	}
	closedir(stream);
	return result;
}

int link_tree(const char *from, const char *to, rocstrap_error **err)
{
	return link_directory(AT_FDCWD, from, AT_FDCWD, to, err);
}
