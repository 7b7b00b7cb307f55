/* A compiled program as bytes: a header that says what it was made for, then the plugin's own bytes
 * for each target. docs/formats.md describes it. */
#pragma once

#include "program/signature.h"

struct compiled_code {
	const char *target;
	const void *data;
	size_t size;
	/* The target with its features, such as "gfx942:sramecc+:xnack-"; NULL if not known. */
	const char *mode;
	/* The bytes that the program takes on each GPU, and that each GPU has. Only a file that was
	 * made without the GPU says so, and there either is -1 if it is not known. */
	bool tells_memory;
	int64_t memory, gpu_memory;
};

struct compiled_file {
	const char *plugin_fingerprint;
	const char *plugin_label;
	struct signature signature;
	size_t ranks; /* the processes that the code is spread over; 0 counts as 1 */
	ARRAY(struct compiled_code) codes;
	/* XLA loads code only in the very xnack and ECC mode that it was compiled for. For a GPU in
	 * another mode, and for another number of ranks, a file made without the GPU keeps the
	 * program and its options, as NAME=VALUE. */
	struct compiled_code source;
	string_list options;
	/* The code objects of its kernels, oldest first. Only the cache's entries have them. */
	ARRAY(struct compiled_code) objects;
};

/* Gives the file's bytes, to release with free(). Fails only if memory runs out. */
int compiled_file_write(const struct compiled_file *file, void **data, size_t *size,
			rocstrap_error **err);

/* Whether the bytes start as a compiled file does. */
bool compiled_file_is(const void *data, size_t size);
/* Fills *file, whose codes borrow from `data`. Fails if the bytes are no compiled file, are of a
 * later format version, or are truncated or damaged. */
int compiled_file_parse(struct pool *pool, const void *data, size_t size,
			struct compiled_file *file, rocstrap_error **err);

/* Whether it has code for `target`, such as "gfx942", in any mode. */
bool compiled_file_has_target(const struct compiled_file *file, const char *target);
/* Whether it has code for an AMD GPU. */
bool compiled_file_is_for_gpu(const struct compiled_file *file);
/* How many devices the code runs on: those of all its replicas, on all ranks. */
size_t compiled_file_devices(const struct compiled_file *file);
