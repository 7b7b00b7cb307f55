/* Making the header of a safetensors file. */
#include "program/safetensors.h"
#include "program/safetensors_types.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#define OR_NPY_FILES "or write .npy files, as `rocstrap run PROGRAM --output-dir DIR` does."

static int check_type(const char *key, const rocstrap_shape *shape, rocstrap_error **err)
{
	AUTO_POOL(pool);

	if (safetensors_type_name(shape->type))
		return 0;
	return error_set(err, UNSUPPORTED, "Return it as another type, " OR_NPY_FILES,
			 "'%s' is %s, and cannot be saved as safetensors", key,
			 shape_text(pool, shape));
}

static int by_key(const void *left, const void *right)
{
	const struct safetensors_item *a = left;
	const struct safetensors_item *b = right;

	return strcmp(a->key, b->key);
}

int safetensors_check_items(struct safetensors_item *items, size_t count, rocstrap_error **err)
{
	qsort(items, count, sizeof *items, by_key);
	for (size_t i = 0; i < count; i++) {
		const char *key = items[i].key;

		if (text_equal(key, SAFETENSORS_METADATA))
			return error_set(err, ARGUMENT,
					 "Give the array another name, " OR_NPY_FILES,
					 "safetensors reserves the name %s", key);
		if (i > 0 && text_equal(key, items[i - 1].key))
			return error_set(err, ARGUMENT,
					 "Give each array a name of its own, " OR_NPY_FILES,
					 "two arrays are named '%s'", key);
		if (check_type(key, items[i].shape, err) < 0)
			return -1;
	}
	return 0;
}

/* The format allows no padding between arrays. With the sizes that have more factors of two first,
 * each is aligned for its type, and as many as can be are aligned for sharing. */
static int by_alignment(const void *left, const void *right)
{
	const struct safetensors_item *a = left;
	const struct safetensors_item *b = right;
	int a_twos = __builtin_ctzl(a->shape->bytes | SHARING_ALIGNMENT);
	int b_twos = __builtin_ctzl(b->shape->bytes | SHARING_ALIGNMENT);

	if (a_twos != b_twos)
		return b_twos - a_twos;
	return a->index < b->index ? -1 : 1;
}

static const char *escape(struct pool *pool, const char *text)
{
	char *escaped = pool_alloc(pool, strlen(text) * strlen("\\u0000") + 1);
	char *end = escaped;

	if (!escaped)
		return "";
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at < ' ' || *at == '"' || *at == '\\')
			end += snprintf(end, sizeof "\\u0000", "\\u%04x", *at);
		else
			*end++ = (char)*at;
	}
	return escaped;
}

static const char *print_entry(struct pool *pool, const struct safetensors_item *item,
			       size_t offset)
{
	const rocstrap_shape *shape = item->shape;
	string_list dims = { 0 };

	for (size_t i = 0; i < shape->rank; i++)
		list_addf(pool, &dims, "%" PRId64, shape->dims[i]);
	return pool_printf(pool,
			   "\"%s\":{\"dtype\":\"%s\",\"shape\":[%s],\"data_offsets\":[%zu,%zu]}",
			   escape(pool, item->key), safetensors_type_name(shape->type),
			   list_join(pool, &dims, ","), offset, offset + shape->bytes);
}

int safetensors_make_header(struct pool *pool, struct safetensors_item *items, size_t count,
			    char **header, size_t *size, rocstrap_error **err)
{
	string_list entries = { 0 };
	size_t offset = 0;

	if (safetensors_check_items(items, count, err) < 0)
		return -1;
	qsort(items, count, sizeof *items, by_alignment);
	for (size_t i = 0; i < count; i++) {
		list_add(pool, &entries, print_entry(pool, &items[i], offset));
		offset += items[i].shape->bytes;
	}

	const char *json = pool_printf(pool, "{%s}", list_join(pool, &entries, ","));
	size_t json_size = strlen(json);
	*size = roundup(SAFETENSORS_LENGTH_SIZE + json_size, SHARING_ALIGNMENT);
	*header = pool_alloc(pool, *size);
	if (pool_check(pool, err) < 0)
		return -1;

	uint64_t length = htole64(*size - SAFETENSORS_LENGTH_SIZE);
	memset(*header, ' ', *size);
	memcpy(*header, &length, sizeof length);
	memcpy(*header + sizeof length, json, json_size);
	return 0;
}
