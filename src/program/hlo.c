#include "program/hlo.h"

#include <inttypes.h>
#include <stdlib.h>

/* The operands of a dynamic-update-slice. It has one index for each dimension, all of one type. */
enum {
	UPDATED_ARRAY,
	UPDATE,
	FIRST_INDEX,
};

struct instruction {
	uint64_t id;
	struct proto message;
};

/* Those of one computation, sorted by id. */
typedef ARRAY(struct instruction) instruction_list;

int hlo_element_type(uint64_t primitive)
{
	for (int type = 1; element_type(type); type++)
		if ((uint64_t)element_type(type)->primitive == primitive)
			return type;
	return 0;
}

bool hlo_is_opcode(struct proto instruction, const char *name)
{
	struct proto opcode = proto_find(instruction, INSTRUCTION_OPCODE);

	return opcode.size == strlen(name) && memcmp(opcode.data, name, opcode.size) == 0;
}

static int by_id(const void *left, const void *right)
{
	const struct instruction *a = left;
	const struct instruction *b = right;

	if (a->id == b->id)
		return 0;
	return a->id < b->id ? -1 : 1;
}

static instruction_list list_instructions(struct pool *pool, struct proto computation)
{
	instruction_list instructions = { 0 };
	struct proto_field field;

	while (proto_next(&computation, &field)) {
		if (field.number != COMPUTATION_INSTRUCTION)
			continue;

		struct instruction next = { proto_number(field.bytes, INSTRUCTION_ID),
					    field.bytes };
		ARRAY_ADD(pool, &instructions, next);
	}
	ARRAY_SORT(&instructions, by_id);
	return instructions;
}

/* Empty if no instruction has that id. */
static struct proto shape_of(const instruction_list *all, int64_t id)
{
	struct instruction wanted = { .id = (uint64_t)id };
	const struct instruction *found =
		bsearch(&wanted, all->items, all->count, sizeof wanted, by_id);

	return found ? proto_find(found->message, INSTRUCTION_SHAPE) : (struct proto){ 0 };
}

static int type_of(struct proto shape)
{
	return hlo_element_type(proto_number(shape, SHAPE_ELEMENT_TYPE));
}

static bool can_count_to(const struct element_type *type, uint64_t position)
{
	int value_bits = type->kind == ELEMENT_SIGNED ? type->bits - 1 : type->bits;

	return value_bits >= 64 || position >> value_bits == 0;
}

/* The plugin computes the last position in the index's own type. */
static int check_update(struct pool *pool, const instruction_list *all, struct proto instruction,
			rocstrap_error **err)
{
	proto_number_list operands = proto_numbers(pool, instruction, INSTRUCTION_OPERANDS);

	if (operands.count <= FIRST_INDEX)
		return 0;

	struct proto array = shape_of(all, operands.items[UPDATED_ARRAY]);
	struct proto update = shape_of(all, operands.items[UPDATE]);
	struct proto index = shape_of(all, operands.items[FIRST_INDEX]);
	proto_number_list sizes = proto_numbers(pool, array, SHAPE_DIMENSIONS);
	proto_number_list widths = proto_numbers(pool, update, SHAPE_DIMENSIONS);
	int index_type = type_of(index);

	if (!index_type || sizes.count != widths.count)
		return 0;
	for (size_t axis = 0; axis < sizes.count; axis++) {
		uint64_t last = (uint64_t)sizes.items[axis] - (uint64_t)widths.items[axis];

		if (!can_count_to(element_type(index_type), last))
			return error_set(err, UNSUPPORTED,
					 "Convert the indices of that dynamic_update_slice or "
					 "scatter to a wider type.",
					 "the program updates a dimension of size %" PRId64
					 " at an index of type %s, which cannot count so far, and "
					 "the CPU plugin would write in the wrong place",
					 sizes.items[axis], element_type(index_type)->name);
	}
	return 0;
}

static int check_conversion(struct pool *pool, const instruction_list *all,
			    struct proto instruction, rocstrap_error **err)
{
	proto_number_list operands = proto_numbers(pool, instruction, INSTRUCTION_OPERANDS);

	if (operands.count != 1 || type_of(shape_of(all, operands.items[0])) != ROCSTRAP_F4E2M1FN)
		return 0;

	struct proto shape = proto_find(instruction, INSTRUCTION_SHAPE);
	const struct element_type *result = element_type(type_of(shape));

	if (!result || (result->kind != ELEMENT_SIGNED && result->kind != ELEMENT_UNSIGNED))
		return 0;
	return error_set(err, UNSUPPORTED, "Convert that array to f32 first.",
			 "the program converts f4e2m1fn to %s, and the CPU plugin would turn 6 "
			 "into the largest integer",
			 result->name);
}

static int check_instruction(struct pool *pool, const instruction_list *all,
			     struct proto instruction, rocstrap_error **err)
{
	if (hlo_is_opcode(instruction, "dynamic-update-slice"))
		return check_update(pool, all, instruction, err);
	if (hlo_is_opcode(instruction, "convert"))
		return check_conversion(pool, all, instruction, err);
	return 0;
}

static int check_computation(struct proto computation, rocstrap_error **err)
{
	AUTO_POOL(pool);
	instruction_list all = list_instructions(pool, computation);

	FOR_EACH(instruction, all)
		if (check_instruction(pool, &all, instruction->message, err) < 0)
			return -1;
	return pool_check(pool, err);
}

int hlo_check_for_cpu(struct proto module, rocstrap_error **err)
{
	struct proto_field field;

	while (proto_next(&module, &field))
		if (field.number == MODULE_COMPUTATION && check_computation(field.bytes, err) < 0)
			return -1;
	return 0;
}
