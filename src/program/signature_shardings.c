/* Reads from a compiled program how its parameters and results are sharded. The program's source
 * would not do, since it leaves out the shardings that XLA infers. */
#include "program/hlo.h"
#include "program/sharding.h"
#include "program/signature.h"

/* The parameters or the results. */
struct side {
	const char *role;
	parameter_list *compiled;    /* with the shapes of shards, until they are made whole */
	const parameter_list *whole; /* as the source has them; NULL if that is not known */
	size_t hidden;               /* how many of `compiled` come before the first of `whole` */
	struct sharding *shardings;  /* one for each of `compiled` */
};

/* A module that names no sharding leaves each parameter whole. */
static int read_parameters(struct pool *pool, struct proto module, size_t partitions,
			   const struct side *side, rocstrap_error **err)
{
	struct proto_field field;
	size_t count = 0;

	while (proto_next(&module, &field)) {
		if (field.number != MODULE_PARAMETER_SHARDING)
			continue;
		if (count < side->compiled->count &&
		    sharding_parse(pool, field.bytes, partitions, &side->shardings[count], err) < 0)
			return error_prefix(err, "parameter %zu of @main", count);
		count++;
	}
	if (count && count != side->compiled->count)
		return error_set(err, PLUGIN, NULL,
				 "the plugin gives %zu shardings for %zu parameters", count,
				 side->compiled->count);
	return 0;
}

static int refuse_shard(const struct side *side, size_t index, rocstrap_error **err)
{
	AUTO_POOL(pool);

	return error_set(err, PLUGIN, NULL,
			 "%s %zu of @main has shards of %s, which its sharding (%s) does not give",
			 side->role, index, shape_text(pool, &side->compiled->items[index].shape),
			 sharding_text(pool, &side->shardings[index]));
}

static int infer_whole(struct pool *pool, const struct side *side, size_t index,
		       rocstrap_error **err)
{
	rocstrap_shape *shape = &side->compiled->items[index].shape;
	rocstrap_shape shard = *shape;
	int64_t *dims = pool_alloc(pool, shard.rank * sizeof *dims);

	if (!dims)
		return error_no_memory(err);
	if (!sharding_whole_shape(&side->shardings[index], &shard, dims, shape))
		return error_set(err, UNSUPPORTED, "Reshape it.",
				 "%s %zu of @main has too many elements", side->role, index);
	return 0;
}

/* XLA checks only the size of a buffer, so a misread sharding must be caught here. */
static int check_against_whole(const struct side *side, size_t index, rocstrap_error **err)
{
	const rocstrap_shape *whole = &side->whole->items[index - side->hidden].shape;
	const rocstrap_shape *shard = &side->compiled->items[index].shape;
	struct tile tile;

	if (whole->rank != shard->rank)
		return refuse_shard(side, index, err);
	sharding_tile(&side->shardings[index], whole, 0, &tile);
	if (!shape_equal(&tile.shape, shard))
		return refuse_shard(side, index, err);
	return 0;
}

static int settle_shapes(struct pool *pool, const struct side *side, rocstrap_error **err)
{
	size_t given = side->whole ? side->whole->count : side->compiled->count;

	if (side->hidden + given != side->compiled->count)
		return error_set(err, PLUGIN, NULL, "@main has %zu %ss, and %zu once compiled",
				 side->hidden + given, side->role, side->compiled->count);
	for (size_t i = side->hidden; i < side->compiled->count; i++) {
		if (sharding_check_shape(&side->shardings[i], &side->compiled->items[i].shape,
					 err) < 0)
			return error_prefix(err, "%s %zu of @main", side->role, i);
		if (side->whole && check_against_whole(side, i, err) < 0)
			return -1;
		if (!side->whole && infer_whole(pool, side, i, err) < 0)
			return -1;
	}
	return 0;
}

int signature_read_shardings(struct pool *pool, struct proto module, struct signature *compiled,
			     struct signature *signature, rocstrap_error **err)
{
	struct side inputs = {
		.role = "parameter",
		.compiled = &compiled->parameters,
		.whole = signature->known ? &signature->parameters : NULL,
		.hidden = signature_hidden_inputs(signature),
		.shardings = pool_alloc(pool, compiled->parameters.count * sizeof(struct sharding)),
	};
	struct side outputs = {
		.role = "result",
		.compiled = &compiled->results,
		.whole = signature->results_known ? &signature->results : NULL,
		.hidden = signature->tokens,
		.shardings = pool_alloc(pool, compiled->results.count * sizeof(struct sharding)),
	};

	if (pool_check(pool, err) < 0)
		return -1;
	if (!compiled->known || !compiled->results_known)
		return error_set(err, UNSUPPORTED, "Use a newer plugin.",
				 "the plugin does not tell how the program's arrays are sharded");
	if (read_parameters(pool, module, signature->partitions, &inputs, err) < 0)
		return -1;
	if (sharding_parse_tuple(pool, proto_find(module, MODULE_OUTPUT_SHARDING),
				 signature->partitions, outputs.shardings, compiled->results.count,
				 err) < 0)
		return error_prefix(err, "the results of @main");
	if (settle_shapes(pool, &inputs, err) < 0)
		return -1;
	if (settle_shapes(pool, &outputs, err) < 0)
		return -1;
	signature->input_shardings = inputs.shardings + inputs.hidden;
	signature->output_shardings = outputs.shardings + outputs.hidden;
	return 0;
}
