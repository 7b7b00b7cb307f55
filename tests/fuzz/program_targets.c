#include "fuzz/fuzz.h"

#include "base/inflate.h"
#include "program/compiled_file.h"
#include "program/downgrade.h"
#include "program/export.h"
#include "program/hlo.h"
#include "program/module.h"
#include "program/npz.h"
#include "program/safetensors.h"
#include "program/sharding.h"
#include "program/target_config.h"

static void npy(const struct input *input)
{
	struct array array;

	if (npy_parse(input->pool, input->data, input->size, &array, NULL) < 0)
		return;
	REQUIRE(array.shape.bytes <= input->size);
	text_hash(array.data, array.shape.bytes);
}

static void touch_arrays(const stored_array_list *arrays)
{
	FOR_EACH(stored, *arrays) {
		REQUIRE(stored->key != NULL);
		if (!stored->unusable)
			text_hash(stored->array.data, stored->array.shape.bytes);
	}
}

static void npz(const struct input *input)
{
	struct mapping file = { .data = input->data, .size = input->size };
	stored_array_list arrays = { 0 };
	mapping_list unpacked = { 0 };

	if (npz_parse(input->pool, &file, &unpacked, &arrays, NULL) == 0)
		touch_arrays(&arrays);
	mapping_list_cut(&unpacked, 0);
}

/* The first byte is the size of what the stream is to give, in units of eight. */
static void deflated(const struct input *input)
{
	if (!input->size)
		return;

	size_t size = (size_t)(unsigned char)input->data[0] * 8;
	inflate_whole(input->data + 1, input->size - 1, pool_alloc(input->pool, size), size);
}

static void safetensors(const struct input *input)
{
	struct mapping file = { .data = input->data, .size = input->size };
	stored_array_list arrays = { 0 };

	if (safetensors_parse(input->pool, &file, &arrays, NULL) == 0)
		touch_arrays(&arrays);
}

static void shard_index(const struct input *input)
{
	shard_entry_list entries;

	if (safetensors_parse_index(input->pool, input->data, input->size, &entries, NULL) < 0)
		return;
	FOR_EACH(entry, entries) {
		const char *enclosed = pool_printf(input->pool, "/%s/", entry->file);

		REQUIRE(*entry->file != '/');
		REQUIRE(!strstr(enclosed, "/../"));
	}
}

static void describe(struct pool *pool, const struct signature *signature)
{
	FOR_EACH(parameter, signature->parameters)
		if (signature->known)
			shape_text(pool, &parameter->shape);
	FOR_EACH(result, signature->results)
		REQUIRE(result->name && *shape_text(pool, &result->shape));
}

static void signature(const struct input *input)
{
	struct signature from_text = { 0 };
	struct signature from_hlo = { 0 };
	struct module module;

	module_read(input->pool, input->data, input->size, &module);
	FOR_EACH(offset, module.layouts)
		REQUIRE(memcmp(input->data + *offset, LAYOUT_ATTRIBUTE, strlen(LAYOUT_ATTRIBUTE)) ==
			0);
	signature_from_text(input->pool, input->data, input->size, &from_text);
	describe(input->pool, &from_text);
	signature_from_hlo(input->pool, (struct proto){ (unsigned char *)input->data, input->size },
			   &from_hlo);
	describe(input->pool, &from_hlo);
	hlo_check_for_cpu((struct proto){ (unsigned char *)input->data, input->size }, NULL);
}

static void jax_export(const struct input *input)
{
	struct export export;

	export_is(input->data, input->size);
	if (export_read(input->pool, input->data, input->size, &export, NULL) < 0)
		return;
	REQUIRE(export.module_size <= input->size);
	describe(input->pool, &export.signature);
	if (export_choose_platform(&export, "cpu", NULL) == 0)
		REQUIRE(export.signature.platform_index < export.signature.platforms.count);
}

static void downgrade(const struct input *input)
{
	size_t size = input->size;
	const void *older = downgrade_program(input->pool, input->data, &size, "1.13.3");

	REQUIRE(size <= input->size);
	text_hash(older, size);
}

static void target_config(const struct input *input)
{
	const char *mode = target_config_mode(input->pool, input->text);
	int64_t memory = target_config_memory(input->pool, input->text);

	REQUIRE(memory == -1 || memory > 0);
	if (!mode)
		return;
	REQUIRE(text_after(mode, "gfx") != NULL);
	REQUIRE(!strpbrk(mode, "/" BLANKS));
}

static void compiled(const struct input *input)
{
	struct compiled_file file;

	if (compiled_file_parse(input->pool, input->data, input->size, &file, NULL) < 0)
		return;
	describe(input->pool, &file.signature);
	FOR_EACH(code, file.codes)
		text_hash(code->data, code->size);
}

/* Joining the leaders' shards must give back the array that they were cut from. */
static void cut_and_join(struct pool *pool, const struct sharding *sharding, size_t partitions)
{
	int64_t dims[RANK_MAX];
	rocstrap_shape shape;

	REQUIRE(sharding->rank <= RANK_MAX);
	for (size_t i = 0; i < sharding->rank; i++)
		dims[i] = i < 3 ? 5 : 1;
	REQUIRE(shape_make(&shape, ROCSTRAP_U8, dims, sharding->rank));

	char *whole = pool_alloc(pool, shape.bytes);
	char *joined = pool_alloc(pool, shape.bytes);
	for (size_t i = 0; i < shape.bytes; i++)
		whole[i] = (char)(i + 1);
	for (size_t partition = 0; partition < partitions; partition++) {
		struct tile tile;

		sharding_tile(sharding, &shape, partition, &tile);

		char *shard = pool_alloc(pool, tile.shape.bytes);
		tile_cut(&tile, whole, shard);
		if (sharding_leads(sharding, partition))
			tile_join(&tile, shard, joined);
	}
	REQUIRE(memcmp(whole, joined, shape.bytes) == 0);
}

/* The first byte is the number of partitions. The rest is read as the shardings of two results. */
static void op_sharding(const struct input *input)
{
	struct sharding results[2];

	if (!input->size)
		return;

	size_t partitions = (unsigned char)input->data[0];
	struct proto message = { (const unsigned char *)input->data + 1, input->size - 1 };
	if (sharding_parse_tuple(input->pool, message, partitions, results, 2, NULL) < 0)
		return;
	cut_and_join(input->pool, &results[0], partitions);
	cut_and_join(input->pool, &results[1], partitions);
}

const struct fuzz_target program_targets[] = {
	{ "npy", npy },
	{ "npz", npz },
	{ "deflate", deflated },
	{ "safetensors", safetensors },
	{ "shard-index", shard_index },
	{ "signature", signature },
	{ "downgrade", downgrade },
	{ "jax-export", jax_export },
	{ "target-config", target_config },
	{ "compiled", compiled },
	{ "sharding", op_sharding },
	{ 0 },
};
