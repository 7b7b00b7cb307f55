#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

void file_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static char *fail_with(int number)
{
	errno = number;
	return NULL;
}

/* Continues a read whose first `*size` bytes filled `head`. */
static char *read_rest(struct pool *pool, int fd, const char *head, size_t limit, size_t *size)
{
	struct stat status = { 0 };
	size_t capacity =
		fstat(fd, &status) == 0 && (size_t)status.st_size > *size ? (size_t)status.st_size : *size * 2;

	if (S_ISREG(status.st_mode) && (size_t)status.st_size > limit)
		return fail_with(EFBIG);
	for (;; capacity *= 2) {
		char *data = pool_alloc(pool, capacity + 2);
		ssize_t got = 1;

		if (!data)
			return fail_with(ENOMEM);
		head = memcpy(data, head, *size);
		while (*size <= capacity &&
		       (got = TEMP_FAILURE_RETRY(read(fd, data + *size, capacity + 1 - *size))) > 0)
			*size += got;
		if (*size > limit)
			return fail_with(EFBIG);
		if (got <= 0)
			return got ? NULL : data;
	}
}

char *file_read_fd(struct pool *pool, int fd, size_t limit, size_t *size)
{
	char head[8192], *data;
	ssize_t got = 1;

	for (*size = 0;
	     *size < sizeof head && (got = TEMP_FAILURE_RETRY(read(fd, head + *size, sizeof head - *size))) > 0;)
		*size += got;
	if (got < 0)
		return NULL;
	if (*size > limit)
		return fail_with(EFBIG);
	if (got)
		return read_rest(pool, fd, head, limit, size);
	data = pool_alloc(pool, *size + 1);
	return data ? memcpy(data, head, *size) : fail_with(ENOMEM);
}

int file_read(struct pool *pool, const char *path, size_t limit, char **data, size_t *size, rocstrap_error **err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	*data = fd < 0 ? NULL : file_read_fd(pool, fd, limit, size);
	if (!*data && errno == EFBIG)
		return error_set(err, FORMAT, NULL, "%s is over the limit of %s", path, text_size(pool, limit));
	return *data ? 0 : error_from_errno(err, errno, "cannot read %s", path);
}

int file_read_at(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));

		if (got == 0)
			errno = ENODATA;
		if (got <= 0)
			return -1;
		done += got;
	}
	return 0;
}

const char *file_read_tail(struct pool *pool, int fd, uint64_t offset, size_t limit)
{
	struct stat status;
	size_t size =
		fstat(fd, &status) == 0 && (uint64_t)status.st_size > offset ? MIN(status.st_size - offset, limit) : 0;
	char *text = pool_alloc(pool, size + 1);

	if (!size || !text || file_read_at(fd, text, size, status.st_size - size) < 0)
		return "";
	for (char *at = text; (at = memchr(at, '\0', text + size - at));)
		*at = ' ';
	return text;
}

int file_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));

		if (put < 0)
			return -1;
		done += put;
	}
	return 0;
}

int file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (put < 0)
			return -1;
		done += put;
	}
	return 0;
}

/* Random, since processes on several machines can share a filesystem and a process id. */
const char *file_unique_name(struct pool *pool, const char *prefix)
{
	uint64_t random = (uint64_t)getpid();

	if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
		random = random << 32 ^ (uintptr_t)&random;
	return pool_printf(pool, "%s.%016" PRIx64, prefix, random);
}

int file_replace(const char *path, const void *data, size_t size, bool durable, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *temporary = file_unique_name(pool, path);
	AUTO_CLOSE int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0 || file_write_all(fd, data, size) < 0 || (durable && fsync(fd) < 0) || rename(temporary, path) < 0) {
		int cause = pool->failed ? ENOMEM : errno;

		unlink(temporary);
		return error_from_errno(err, cause, "cannot write %s", path);
	}
	return durable ? file_sync(path_parent(pool, path), err) : 0;
}

int file_check_replaceable(const char *path, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *directory = *path ? pool_printf(pool, "%s/.", path_parent(pool, path)) : "";

	if (pool_check(pool, err) < 0)
		return -1;
	return access(directory, W_OK) < 0 ? error_from_errno(err, errno, "cannot write %s", path) : 0;
}

int file_replace_link(const char *path, const char *target, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *temporary = file_unique_name(pool, path);

	if (symlink(target, temporary) < 0 || rename(temporary, path) < 0) {
		int cause = errno;

		unlink(temporary);
		return error_from_errno(err, cause, "cannot write %s", path);
	}
	return 0;
}

const char *file_read_link(struct pool *pool, const char *path)
{
	char target[PATH_MAX];
	ssize_t size = readlink(path, target, sizeof target);

	return size < 0 ? NULL : pool_strndup(pool, target, size);
}

int file_sync(const char *path, rocstrap_error **err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	/* Some filesystems have nothing to flush for a directory, and say EINVAL. */
	if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL))
		return error_from_errno(err, errno, "cannot flush %s to disk", path);
	return 0;
}

int directory_make(const char *path, rocstrap_error **err)
{
	AUTO_POOL(pool);
	struct stat status;
	int cause = mkdir(path, 0777) < 0 ? errno : 0;

	if (cause == ENOENT && strchr(path, '/')) {
		if (directory_make(path_parent(pool, path), err) < 0)
			return -1;
		cause = mkdir(path, 0777) < 0 ? errno : 0;
	}
	if (cause && (stat(path, &status) < 0 || !S_ISDIR(status.st_mode)))
		return error_from_errno(err, cause, "cannot make the directory %s", path);
	return 0;
}

int directory_make_unique(struct pool *pool, const char *prefix, const char **out, rocstrap_error **err)
{
	*out = file_unique_name(pool, prefix);
	if (pool_check(pool, err) < 0)
		return -1;
	return mkdir(*out, 0777) < 0 ? error_from_errno(err, errno, "cannot write in %s", path_parent(pool, prefix))
				     : 0;
}

int directory_swap(const char *from, const char *to, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *aside = file_unique_name(pool, from);
	int cause;

	if (rename(from, to) == 0)
		return 0;
	if (errno != ENOTEMPTY && errno != EEXIST)
		return error_from_errno(err, errno, "cannot put %s in place", to);
	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0)
		return 0;
	/* NFS and Lustre cannot exchange. */
	if (rename(to, aside) < 0)
		return error_from_errno(err, errno, "cannot replace %s", to);
	if (rename(from, to) == 0) {
		rename(aside, from);
		return 0;
	}
	cause = errno;
	rename(aside, to);
	return error_from_errno(err, cause, "cannot replace %s", to);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position)
{
	(void)status, (void)kind, (void)position;
	return remove(path) < 0 && errno != ENOENT ? -1 : 0;
}

int directory_remove(const char *path, rocstrap_error **err)
{
	if (nftw(path, remove_entry, 32, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT)
		return error_from_errno(err, errno, "cannot remove %s", path);
	return 0;
}

int file_link_first(const char *from, const char *to, rocstrap_error **err)
{
	if (link(from, to) == 0 || errno == EEXIST)
		return 0;
	/* A filesystem without hard links. */
	if (errno == EPERM && (access(to, F_OK) == 0 || rename(from, to) == 0))
		return 0;
	return error_from_errno(err, errno, "cannot write %s", to);
}
