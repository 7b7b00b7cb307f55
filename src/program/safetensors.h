/* Files of the safetensors format, and the index of a checkpoint that is split over several. */
#pragma once

#include "program/stored_array.h"

#define SAFETENSORS_NAME "*.[sS][aA][fF][eE][tT][eE][nN][sS][oO][rR][sS]"

/* Whether a file starts as one of this format does. */
bool safetensors_recognize(const char *file, size_t size);
/* Appends the file's arrays, in the order of their data, which they borrow. Fails with FORMAT if
 * the header is malformed or over a limit, or if the arrays do not exactly fill the rest. */
int safetensors_parse(struct pool *pool, struct mapping *file, stored_array_list *arrays,
		      rocstrap_error **err);

struct shard_entry {
	const char *key;
	const char *file; /* relative to the index's folder */
};

typedef ARRAY(struct shard_entry) shard_entry_list;

/* Gives the entries of an index, sorted by file and then by key. Fails with FORMAT if it is
 * malformed, over a limit, or names a file outside its folder. */
int safetensors_parse_index(struct pool *pool, const char *text, size_t size,
			    shard_entry_list *entries, rocstrap_error **err);

/* An array that is to be written. */
struct safetensors_item {
	const char *key;
	const rocstrap_shape *shape;
	size_t index; /* the caller's own */
};

/* Sorts `items` by key. Fails with UNSUPPORTED if the format lacks an element type, and with
 * ARGUMENT for a key that is reserved or repeated. */
int safetensors_check_items(struct safetensors_item *items, size_t count, rocstrap_error **err);
/* Gives all of a file that comes before the data, and sorts `items` into the order in which their
 * data must follow. Fails as safetensors_check_items() does. */
int safetensors_make_header(struct pool *pool, struct safetensors_item *items, size_t count,
			    char **header, size_t *size, rocstrap_error **err);
