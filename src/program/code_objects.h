/* The code objects that XLA leaves in its temporary directory under TF_ROCM_KEEP_XLA_TEMPFILES. */
#pragma once

#include "program/compiled_file.h"

struct kernel {
	const char *name;
	const char *object; /* the code object that holds it */
	size_t object_size;
	uint64_t code_size;
};

typedef ARRAY(struct kernel) kernel_list;

/* Adds the kernels of the code objects in `directory`: each name once, from the last compilation
 * that made it, since earlier ones are trials. Fails if the directory or a file cannot be read. */
int kernels_collect(struct pool *pool, const char *directory, kernel_list *kernels,
		    rocstrap_error **err);
/* Adds to `file` the code objects that hold those kernels. Fails in the same way. */
int kernels_attach(struct pool *pool, const char *directory, struct compiled_file *file,
		   rocstrap_error **err);
/* Takes the code objects out of `file`, and adds their kernels. Fails only if memory runs out. */
int kernels_detach(struct pool *pool, struct compiled_file *file, kernel_list *kernels,
		   rocstrap_error **err);
