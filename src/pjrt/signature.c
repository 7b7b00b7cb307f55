#include "pjrt/signature.h"

enum {
	LISTED_MAX = 12
};

/* Field numbers in XLA's hlo.proto and xla_data.proto. */
enum {
	MODULE_PROGRAM_SHAPE = 4,
	PROGRAM_PARAMETER = 1,
	SHAPE_ELEMENT_TYPE = 2,
	SHAPE_DIMENSIONS = 3,
};

static bool read_hlo_shape(struct pool *pool, struct proto message, rocstrap_shape *shape)
{
	ARRAY(int64_t) dims = { 0 };
	struct proto_field field;
	uint64_t primitive = 0, dim;

	while (proto_next(&message, &field)) {
		if (field.number == SHAPE_ELEMENT_TYPE)
			primitive = field.value;
		if (field.number == SHAPE_DIMENSIONS && !field.bytes.data)
			ARRAY_ADD(pool, &dims, (int64_t)field.value);
		while (field.number == SHAPE_DIMENSIONS && proto_next_varint(&field.bytes, &dim))
			ARRAY_ADD(pool, &dims, (int64_t)dim);
	}
	for (int type = 1; element_type(type); type++)
		if ((uint64_t)element_type(type)->primitive == primitive)
			return shape_make(shape, type, dims.items, dims.count);
	return false;
}

void signature_from_hlo(struct pool *pool, struct proto module, struct signature *signature)
{
	struct proto program = proto_find(module, MODULE_PROGRAM_SHAPE);
	struct signature found = { .known = program.data != NULL };
	struct proto_field field;

	while (found.known && proto_next(&program, &field)) {
		struct parameter parameter;

		if (field.number != PROGRAM_PARAMETER)
			continue;
		parameter.name = pool_printf(pool, "%%arg%zu", found.parameters.count);
		found.known =
			found.parameters.count < PARAMETERS_MAX && read_hlo_shape(pool, field.bytes, &parameter.shape);
		if (found.known)
			ARRAY_ADD(pool, &found.parameters, parameter);
	}
	*signature = found.known ? found : (struct signature){ 0 };
}

int signature_check_count(const struct signature *signature, size_t count, size_t replicas, rocstrap_error **err)
{
	size_t wanted = signature->parameters.count;
	string_list listed = { 0 };
	AUTO_POOL(pool);

	if (signature->known ? count == wanted * replicas : count % replicas == 0)
		return 0;
	FOR_EACH(parameter, signature->parameters)
		if (listed.count < LISTED_MAX)
			list_addf(pool, &listed, "%s %s", parameter->name, shape_text(pool, &parameter->shape));
	if (wanted > LISTED_MAX)
		list_add(pool, &listed, "...");
	return error_set(err, ARGUMENT,
			 wanted ? pool_printf(pool, "Give one input for each parameter, in this order: %s.",
					      list_join(pool, &listed, ", "))
				: "Give no input.",
			 "the program takes %zu input%s%s, and got %zu%s", wanted, wanted == 1 ? "" : "s",
			 replicas > 1 ? pool_printf(pool, " on each of %zu replicas", replicas) : "", count,
			 count < wanted ? pool_printf(pool, "; %s is the first without one",
						      signature->parameters.items[count].name)
					: "");
}

int signature_check_shape(const struct signature *signature, size_t index, const rocstrap_shape *given,
			  rocstrap_error **err)
{
	const struct parameter *parameter = signature->known ? &signature->parameters.items[index] : NULL;
	const char *wanted;
	AUTO_POOL(pool);

	if (!parameter || shape_equal(&parameter->shape, given))
		return 0;
	wanted = shape_text(pool, &parameter->shape);
	return error_set(err, ARGUMENT,
			 pool_printf(pool, "%s it to %s, or check the order of the inputs.",
				     parameter->shape.type == given->type ? "Reshape" : "Convert", wanted),
			 "parameter %zu (%s) must be %s, and got %s", index, parameter->name, wanted,
			 shape_text(pool, given));
}
