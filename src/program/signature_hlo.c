/* Reads the parameters and results of a compiled program from its HloModuleProto. */
#include "program/hlo.h"
#include "program/signature.h"

/* Dimensions of size 1 may stand anywhere, and an empty array has no order. */
static bool is_row_major(const proto_number_list *dims, const proto_number_list *minor_to_major)
{
	int64_t previous = INT64_MAX;

	FOR_EACH(dim, *dims)
		if (*dim == 0)
			return true;
	FOR_EACH(axis, *minor_to_major) {
		if ((uint64_t)*axis >= dims->count || dims->items[*axis] == 1)
			continue;
		if (*axis > previous)
			return false;
		previous = *axis;
	}
	return true;
}

/* Fills *shape unless there is an obstacle. */
static enum obstacle read_shape(struct pool *pool, struct proto message, rocstrap_shape *shape)
{
	uint64_t primitive = proto_number(message, SHAPE_ELEMENT_TYPE);
	proto_number_list dims = proto_numbers(pool, message, SHAPE_DIMENSIONS);
	proto_number_list dynamic = proto_numbers(pool, message, SHAPE_IS_DYNAMIC);
	proto_number_list order =
		proto_numbers(pool, proto_find(message, SHAPE_LAYOUT), LAYOUT_MINOR_TO_MAJOR);

	if (primitive == PRIMITIVE_TUPLE)
		return OBSTACLE_TUPLE;
	if (!hlo_element_type(primitive))
		return OBSTACLE_TYPE;
	FOR_EACH(is_dynamic, dynamic)
		if (*is_dynamic)
			return OBSTACLE_DYNAMIC;
	if (!shape_make(shape, hlo_element_type(primitive), dims.items, dims.count))
		return OBSTACLE_SIZE;
	return is_row_major(&dims, &order) ? OBSTACLE_NONE : OBSTACLE_LAYOUT;
}

static void read_parameters(struct pool *pool, struct proto program, struct signature *signature)
{
	struct proto_field field;
	size_t index = 0;

	while (proto_next(&program, &field)) {
		struct parameter parameter = { .position = index };

		if (field.number != PROGRAM_PARAMETER)
			continue;
		signature_note(signature, read_shape(pool, field.bytes, &parameter.shape),
			       "parameter", index);
		if (index < PARAMETERS_MAX) {
			parameter.name = pool_printf(pool, "%%arg%zu", index);
			parameter.label = parameter.name;
			ARRAY_ADD(pool, &signature->parameters, parameter);
		}
		index++;
	}
	signature->known = index <= PARAMETERS_MAX;
}

static void read_donations(struct proto aliases, struct signature *signature)
{
	struct proto_field field;

	while (proto_next(&aliases, &field)) {
		uint64_t index = proto_number(field.bytes, ALIAS_PARAMETER);

		if (field.number == ALIASES_ENTRY && index < signature->parameters.count)
			signature->parameters.items[index].donated = true;
	}
}

static void read_result(struct pool *pool, struct proto shape, size_t index,
			struct signature *signature)
{
	struct parameter result = { .position = index };

	signature_note(signature, read_shape(pool, shape, &result.shape), "result", index);
	if (index >= PARAMETERS_MAX) {
		signature->results_known = false;
		return;
	}
	result.name = pool_printf(pool, "%zu", index);
	result.label = result.name;
	ARRAY_ADD(pool, &signature->results, result);
}

/* PJRT gives the members of a tuple of results as separate buffers. */
static void read_results(struct pool *pool, struct proto result, struct signature *signature)
{
	struct proto_field field;
	size_t index = 0;

	signature->results_known = true;
	if (proto_number(result, SHAPE_ELEMENT_TYPE) != PRIMITIVE_TUPLE) {
		read_result(pool, result, 0, signature);
		return;
	}
	while (proto_next(&result, &field))
		if (field.number == SHAPE_TUPLE_MEMBER)
			read_result(pool, field.bytes, index++, signature);
}

static bool uses_feed(struct proto computation)
{
	struct proto_field field;

	while (proto_next(&computation, &field)) {
		if (field.number != COMPUTATION_INSTRUCTION)
			continue;
		if (hlo_is_opcode(field.bytes, "infeed") || hlo_is_opcode(field.bytes, "outfeed"))
			return true;
	}
	return false;
}

/* PJRT has no call that fills or drains these queues, so the program would wait for ever. */
static void check_feeds(struct proto module, struct signature *signature)
{
	struct proto_field field;

	while (proto_next(&module, &field))
		if (field.number == MODULE_COMPUTATION && uses_feed(field.bytes))
			signature_note(signature, OBSTACLE_FEED, NULL, 0);
}

void signature_from_hlo(struct pool *pool, struct proto module, struct signature *signature)
{
	struct proto program = proto_find(module, MODULE_PROGRAM_SHAPE);

	*signature = (struct signature){ 0 };
	if (!program.data)
		return;
	read_parameters(pool, program, signature);
	read_donations(proto_find(module, MODULE_ALIASES), signature);
	read_results(pool, proto_find(program, PROGRAM_RESULT), signature);
	check_feeds(module, signature);
	if (signature->obstacle) {
		signature->known = false;
		signature->results_known = false;
	}
	signature_forget_unknown(signature);
}
