#include "program/code_objects.h"

#include "base/file.h"
#include "base/fs.h"
#include "rocm/elf_symbols.h"

enum {
	OBJECT_MAX = 1 << 30
};

struct object_file {
	const char *path;
	struct timespec written;
};

typedef ARRAY(struct object_file) object_file_list;

/* Replaces a kernel of the same name. */
static void add_kernel(struct pool *pool, struct kernel kernel, kernel_list *kernels)
{
	FOR_EACH(known, *kernels) {
		if (text_equal(known->name, kernel.name)) {
			*known = kernel;
			return;
		}
	}
	ARRAY_ADD(pool, kernels, kernel);
}

/* A code object's kernels are the functions that it exports. */
static void add_kernels_in(struct pool *pool, const char *object, size_t size, kernel_list *kernels)
{
	elf_symbol_list symbols = elf_symbols(pool, object, size);

	FOR_EACH(symbol, symbols) {
		struct kernel kernel = {
			.name = symbol->name,
			.object = object,
			.object_size = size,
			.code_size = symbol->size,
		};

		if (symbol->is_function)
			add_kernel(pool, kernel, kernels);
	}
}

static int oldest_first(const void *left, const void *right)
{
	const struct timespec *a = &((const struct object_file *)left)->written;
	const struct timespec *b = &((const struct object_file *)right)->written;

	if (a->tv_sec != b->tv_sec)
		return a->tv_sec < b->tv_sec ? -1 : 1;
	if (a->tv_nsec != b->tv_nsec)
		return a->tv_nsec < b->tv_nsec ? -1 : 1;
	return 0;
}

static int list_object_files(struct pool *pool, const char *directory, object_file_list *files,
			     rocstrap_error **err)
{
	string_list paths;

	if (fs_glob_checked(HOST_FS(pool), directory, "*.hsaco", &paths, err) < 0)
		return -1;
	FOR_EACH(path, paths) {
		struct stat status;

		if (stat(*path, &status) == 0)
			ARRAY_ADD(pool, files, (struct object_file){ *path, status.st_mtim });
	}
	ARRAY_SORT(files, oldest_first);
	return 0;
}

static bool holds_one_of(const struct compiled_code *object, const kernel_list *kernels)
{
	FOR_EACH(kernel, *kernels)
		if (kernel->object == object->data)
			return true;
	return false;
}

/* Gives `file` every code object of the directory, and `kernels` what counts of them. */
static int read_objects(struct pool *pool, const char *directory, struct compiled_file *file,
			kernel_list *kernels, rocstrap_error **err)
{
	object_file_list files = { 0 };

	if (list_object_files(pool, directory, &files, err) < 0)
		return -1;
	FOR_EACH(each, files) {
		char *object;
		size_t size;

		if (file_read(pool, each->path, OBJECT_MAX, &object, &size, err) < 0)
			return -1;
		ARRAY_ADD(pool, &file->objects,
			  (struct compiled_code){ .data = object, .size = size });
		add_kernels_in(pool, object, size, kernels);
	}
	return pool_check(pool, err);
}

int kernels_collect(struct pool *pool, const char *directory, kernel_list *kernels,
		    rocstrap_error **err)
{
	struct compiled_file all = { 0 };

	return read_objects(pool, directory, &all, kernels, err);
}

int kernels_attach(struct pool *pool, const char *directory, struct compiled_file *file,
		   rocstrap_error **err)
{
	struct compiled_file all = { 0 };
	kernel_list kernels = { 0 };

	if (read_objects(pool, directory, &all, &kernels, err) < 0)
		return -1;
	FOR_EACH(object, all.objects)
		if (holds_one_of(object, &kernels))
			ARRAY_ADD(pool, &file->objects, *object);
	return pool_check(pool, err);
}

int kernels_detach(struct pool *pool, struct compiled_file *file, kernel_list *kernels,
		   rocstrap_error **err)
{
	FOR_EACH(object, file->objects) {
		/* Within the file it may start at any byte, and ELF's tables need alignment. */
		char *aligned = pool_alloc(pool, object->size);

		if (!aligned)
			return error_no_memory(err);
		memcpy(aligned, object->data, object->size);
		add_kernels_in(pool, aligned, object->size, kernels);
	}
	file->objects.count = 0;
	return pool_check(pool, err);
}
