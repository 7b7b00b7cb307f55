/* Putting a view on disk. */
#include "base/file.h"
#include "base/scratch.h"
#include "rocm/view.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MACHINE_FILE ".rocstrap-machine"

enum {
	COMPILER_BYTES_MAX = 1 << 30,
	MACHINE_BYTES_MAX = 256,
};

/* The copy is for another filesystem, one without hard links, and another user's file. */
static int write_compiler(const char *compiler, const char *path, rocstrap_error **err)
{
	AUTO_POOL(pool);
	char *data;
	size_t size;

	if (link(compiler, path) == 0)
		return 0;
	if (file_read(pool, compiler, COMPILER_BYTES_MAX, &data, &size, err) < 0)
		return -1;
	if (file_replace(path, data, size, false, err) < 0)
		return -1;
	if (chmod(path, 0555) < 0)
		return error_from_errno(err, errno, "cannot make %s executable", path);
	return 0;
}

/* Whoever may read the script may run it. */
static int write_script(const char *text, const char *path, rocstrap_error **err)
{
	struct stat status;

	if (file_replace(path, text, strlen(text), false, err) < 0)
		return -1;
	if (stat(path, &status) < 0)
		return error_from_errno(err, errno, "cannot read %s", path);

	mode_t readers = status.st_mode & (S_IRUSR | S_IRGRP | S_IROTH);
	if (chmod(path, (status.st_mode & ALLPERMS) | readers >> 2) < 0)
		return error_from_errno(err, errno, "cannot make %s executable", path);
	return 0;
}

static int write_entry(const struct view_entry *entry, const char *path, rocstrap_error **err)
{
	if (entry->executable)
		return write_script(entry->text, path, err);
	if (entry->binary_size)
		return file_replace(path, entry->text, entry->binary_size, true, err);
	if (entry->text)
		return file_replace(path, entry->text, strlen(entry->text), false, err);
	if (!entry->link)
		return write_compiler(entry->compiler, path, err);
	if (symlink(entry->link, path) < 0)
		return error_from_errno(err, errno, "cannot make the link %s", path);
	return 0;
}

static int fill(struct pool *pool, const view_entries *entries, const char *directory,
		rocstrap_error **err)
{
	static const char *const always[] = { "bin", "include", "lib" };
	const char *last_parent = NULL;

	for (size_t i = 0; i < COUNT_OF(always); i++)
		if (directory_make(path_join(pool, directory, always[i]), err) < 0)
			return -1;
	FOR_EACH(entry, *entries) {
		const char *path = path_join(pool, directory, entry->path);
		const char *parent = path_parent(pool, path);

		if (pool_check(pool, err) < 0)
			return -1;
		if (!text_equal(parent, last_parent) && directory_make(parent, err) < 0)
			return -1;
		last_parent = parent;
		if (write_entry(entry, path, err) < 0)
			return -1;
	}
	return 0;
}

/* Builds the view at *staged, within a new *scratch beside `directory`. */
static int stage(struct pool *pool, const view_entries *entries, const char *directory,
		 const char **scratch, const char **staged, rocstrap_error **err)
{
	const char *parent = path_parent(pool, directory);

	if (pool_check(pool, err) < 0)
		return -1;
	if (directory_make(parent, err) < 0)
		return -1;
	if (scratch_make(pool, parent, scratch, err) < 0)
		return -1;
	*staged = path_join(pool, *scratch, "view");
	if (pool_check(pool, err) < 0)
		return -1;
	return fill(pool, entries, *staged, err);
}

static int keep_mode(const char *old, const char *new, rocstrap_error **err)
{
	struct stat status;

	if (stat(old, &status) < 0)
		return 0;
	if (chmod(new, status.st_mode & ALLPERMS) < 0)
		return error_from_errno(err, errno, "cannot keep the mode of %s", old);
	return 0;
}

int view_write(const view_entries *entries, const char *directory, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *real = fs_realpath(HOST_FS(pool), directory);
	const char *here = fs_realpath(HOST_FS(pool), ".");
	AUTO_SCRATCH const char *scratch = NULL;
	const char *staged;

	if (real && here && path_within(here, real))
		return error_set(err, USAGE,
				 "Run it from outside that directory, or name a new one.",
				 "a view replaces %s as a whole, and you are in it", real);
	directory = real ? real : path_absolute(pool, directory);
	if (view_check_replaceable(entries, directory, err) < 0)
		return -1;
	if (stage(pool, entries, directory, &scratch, &staged, err) < 0)
		return -1;
	if (keep_mode(directory, staged, err) < 0)
		return -1;

	HOLD_SIGNALS();
	return directory_swap(staged, directory, err);
}

static uint64_t hash_entries(struct pool *pool, const view_entries *entries)
{
	string_list lines = { 0 };

	FOR_EACH(entry, *entries) {
		const char *content = entry->link ? entry->link : entry->text;

		if (content)
			list_addf(pool, &lines, "%s\t%s", entry->path, content);
		else
			list_addf(pool, &lines, "%s\t\t%s", entry->path, entry->compiler);
	}

	const char *whole = list_join(pool, &lines, "\n");
	return text_hash(whole, strlen(whole));
}

static const char *machine_line(struct pool *pool)
{
	struct utsname machine = { 0 };

	uname(&machine);
	return pool_printf(pool, "%s\n", machine.nodename);
}

static int record_machine(struct pool *pool, const char *view, rocstrap_error **err)
{
	const char *path = path_join(pool, view, MACHINE_FILE);
	const char *line = machine_line(pool);

	if (pool_check(pool, err) < 0)
		return -1;
	return file_replace(path, line, strlen(line), false, err);
}

bool view_is_from_elsewhere(const char *view)
{
	AUTO_POOL(pool);
	const char *path = path_join(pool, view, MACHINE_FILE);
	const char *line;

	if (fs_read_checked(HOST_FS(pool), path, MACHINE_BYTES_MAX, &line, NULL) < 0)
		return true;
	return line && !text_equal(line, machine_line(pool));
}

int view_cached(struct pool *pool, const view_entries *entries, const char *cache, const char **out,
		rocstrap_error **err)
{
	AUTO_SCRATCH const char *scratch = NULL;
	const char *staged;

	*out = pool_printf(pool, "%s/%016" PRIx64, cache, hash_entries(pool, entries));
	if (fs_is_directory(HOST_FS(pool), *out))
		return 0;
	if (stage(pool, entries, *out, &scratch, &staged, err) < 0)
		return -1;
	if (record_machine(pool, staged, err) < 0)
		return -1;
	if (rename(staged, *out) == 0)
		return 0;

	int cause = errno;
	/* Many ranks may get here at once, and any one's copy will do. */
	if (cause == ENOTEMPTY || cause == EEXIST)
		return 0;
	return error_from_errno(err, cause, "cannot put %s in place", *out);
}
