/* The causes that we can recognise in the words of XLA and ROCm. */
#pragma once

#include "base/finding.h"

#define NO_TRITON_PRODUCTS "xla_gpu_enable_triton_gemm=false"
#define NO_LIBRARY_PRODUCTS "xla_gpu_gemm_rewrite_size_threshold=1000000000000"
#define PLAIN_PRODUCTS_REMEDY \
	"Use f32, or have products compiled as plain, slower loops, with the compile " \
	"options " NO_TRITON_PRODUCTS " and " NO_LIBRARY_PRODUCTS "."

#define GRAPHS_FLAG "xla_gpu_enable_command_buffer"
#define GRAPHS_OFF_REMEDY \
	"Turn HIP graphs off: leave " GRAPHS_FLAG " out of XLA_FLAGS and the compile options, " \
	"or make it empty, and compile the program again."

/* The ways in which XLA words one cause. Each is part of a line, in which '*' stands for any text.
 */
#define TEXTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct known_message {
	enum finding_id finding;
	int code; /* of the error that it becomes */
	const char *const *texts;
	const char *meaning;
	const char *remedy; /* NULL for the code's general one */
};

/* In each table the first row that matches counts, so narrow ones come before general ones. The
 * last row is empty. The remedies reach callers of the library, so they name no flag of ours. */
extern const struct known_message program_messages[];
extern const struct known_message setup_messages[];
