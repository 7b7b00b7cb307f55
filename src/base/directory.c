/* Listing, making and removing directories; file.h declares the functions. */
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	OPEN_DIRECTORIES_MAX = 32
};

int directory_read(struct pool *pool, const char *path, const char *patterns, string_list *names)
{
	DIR *stream = opendir(path);
	int cause;

	*names = (string_list){ 0 };
	if (!stream)
		return errno;
	for (;;) {
		/* readdir() tells a failure from the end only through errno. */
		errno = 0;
		const struct dirent *entry = readdir(stream);
		if (!entry)
			break;
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		if (!patterns || text_matches(entry->d_name, patterns))
			list_add(pool, names, pool_strdup(pool, entry->d_name));
	}
	cause = errno;
	closedir(stream);
	return cause;
}

int directory_list(struct pool *pool, const char *path, string_list *names, rocstrap_error **err)
{
	int cause = directory_read(pool, path, NULL, names);

	if (cause)
		return error_from_errno(err, cause, "cannot list %s", path);
	return pool_check(pool, err);
}

void directory_visit(int parent_fd, const char *path, void (*visit)(int fd, const char *name))
{
	AUTO_CLOSE int fd =
		openat(parent_fd, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[2048];
	long size;

	while ((size = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0) {
		for (long offset = 0; offset < size;) {
			const char *name = entries + offset + offsetof(struct dirent64, d_name);
			unsigned short length;

			memcpy(&length, entries + offset + offsetof(struct dirent64, d_reclen),
			       sizeof length);
			if (!text_equal(name, ".") && !text_equal(name, ".."))
				visit(fd, name);
			offset += length;
		}
	}
}

/* 0 if the directory is there afterwards, else an errno. */
static int make_one(const char *path)
{
	struct stat status;

	if (mkdir(path, 0777) == 0)
		return 0;

	int cause = errno;
	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return 0;
	return cause;
}

int directory_make(const char *path, rocstrap_error **err)
{
	AUTO_POOL(pool);
	int cause = make_one(path);

	if (cause == ENOENT && strchr(path, '/')) {
		const char *parent = path_parent(pool, path);

		if (pool_check(pool, err) < 0)
			return -1;
		if (directory_make(parent, err) < 0)
			return -1;
		cause = make_one(path);
	}
	if (cause)
		return error_from_errno(err, cause, "cannot make the directory %s", path);
	return 0;
}

int directory_make_unique(struct pool *pool, const char *prefix, const char **out,
			  rocstrap_error **err)
{
	const char *parent = path_parent(pool, prefix);

	*out = file_unique_name(pool, prefix);
	if (pool_check(pool, err) < 0)
		return -1;
	if (mkdir(*out, 0777) < 0)
		return error_from_errno(err, errno, "cannot write in %s", parent);
	return 0;
}

/* For NFS and Lustre, which cannot exchange two names. For a moment nothing is at `to`. */
static int swap_in_steps(const char *from, const char *to, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *aside = file_unique_name(pool, from);

	if (pool_check(pool, err) < 0)
		return -1;
	if (rename(to, aside) < 0)
		return error_from_errno(err, errno, "cannot replace %s", to);
	if (rename(from, to) < 0) {
		int cause = errno;

		rename(aside, to);
		return error_from_errno(err, cause, "cannot replace %s", to);
	}
	rename(aside, from);
	return 0;
}

int directory_swap(const char *from, const char *to, rocstrap_error **err)
{
	if (rename(from, to) == 0)
		return 0;
	/* The last is for a link that takes a directory's place. */
	if (errno != ENOTEMPTY && errno != EEXIST && errno != EISDIR)
		return error_from_errno(err, errno, "cannot put %s in place", to);
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0)
		return 0;
	return swap_in_steps(from, to, err);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
	(void)status;
	(void)kind;
	(void)position;
	if (remove(path) < 0 && errno != ENOENT)
		return -1;
	return 0;
}

int directory_remove(const char *path, rocstrap_error **err)
{
	int walked = nftw(path, remove_entry, OPEN_DIRECTORIES_MAX, FTW_DEPTH | FTW_PHYS);

	if (walked < 0 && errno != ENOENT)
		return error_from_errno(err, errno, "cannot remove %s", path);
	return 0;
}
