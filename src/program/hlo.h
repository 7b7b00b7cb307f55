/* A compiled program, as XLA's HloModuleProto describes it. Any bytes are safe to read. */
#pragma once

#include "program/protobuf.h"
#include "program/shape.h"

/* Field numbers and values in XLA's hlo.proto and xla_data.proto. */
enum {
	MODULE_COMPUTATION = 3,
	MODULE_PROGRAM_SHAPE = 4,
	MODULE_ALIASES = 8,
	MODULE_OUTPUT_SHARDING = 12,
	MODULE_PARAMETER_SHARDING = 14,
	ALIASES_ENTRY = 1,
	ALIAS_PARAMETER = 2,
	COMPUTATION_INSTRUCTION = 2,
	INSTRUCTION_OPCODE = 2,
	INSTRUCTION_SHAPE = 3,
	INSTRUCTION_ID = 35,
	INSTRUCTION_OPERANDS = 36,
	PROGRAM_PARAMETER = 1,
	PROGRAM_RESULT = 2,
	SHAPE_ELEMENT_TYPE = 2,
	SHAPE_DIMENSIONS = 3,
	SHAPE_TUPLE_MEMBER = 4,
	SHAPE_LAYOUT = 5,
	SHAPE_IS_DYNAMIC = 6,
	LAYOUT_MINOR_TO_MAJOR = 1,
	PRIMITIVE_TUPLE = 13,
};

/* Our number for XLA's PrimitiveType, or 0 if it is none of ours. */
int hlo_element_type(uint64_t primitive);
/* Whether the instruction is of that kind, such as "infeed". */
bool hlo_is_opcode(struct proto instruction, const char *name);
/* Fails with UNSUPPORTED if the program has an instruction that the CPU plugin is known to get
 * wrong. */
int hlo_check_for_cpu(struct proto module, rocstrap_error **err);
