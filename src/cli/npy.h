/* NumPy's .npy files. */
#pragma once

#include "pjrt/shape.h"

struct array {
	rocstrap_shape shape;
	void *data;  /* row-major, in the host's byte order */
	bool opaque; /* of a type that NumPy lacks, such as bfloat16: the file gives only its size */
};

/* Works in place on `file`, or copies into the pool. */
int npy_parse(struct pool *pool, char *file, size_t size, struct array *array, rocstrap_error **err);
/* Room for a whole file in the pool, with its header written. array->data points at where the elements go. */
int npy_allocate(struct pool *pool, const rocstrap_shape *shape, struct array *array, char **file, size_t *size,
		 rocstrap_error **err);
