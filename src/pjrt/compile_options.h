/* The CompileOptionsProto that goes with a program: JAX's settings, our defaults, and the caller's
 * options. */
#pragma once

#include "pjrt/placement.h"
#include "program/protobuf.h"

struct compile_options {
	const rocstrap_values *values; /* the caller's; may be NULL */
	const rocstrap_client *client; /* NULL when compiling for a GPU that is not here */
	const char *absent_target;     /* that GPU's mode; otherwise NULL */
	struct placement placement;
	bool use_gspmd; /* in place of Shardy, which aborts on its shardings in AMD's plugin */
};

/* The text of the process's own XLA_FLAGS, which the plugin reads, or of the file that it names. */
const char *compile_options_xla_flags(struct pool *pool);
/* The names in that text and in `values`, which may be NULL, without their dashes. */
string_list compile_options_flag_names(struct pool *pool, const rocstrap_values *values);

/* Appends the message to `out`. Fails if an effort level is not one of XLA's, or if memory runs
 * out. */
int compile_options_encode(struct pool *pool, const struct compile_options *options,
			   proto_writer *out, rocstrap_error **err);
/* Appends another host's message, with those of our defaults for XLA's flags that neither it nor
 * XLA_FLAGS names, and with the passes that the CPU plugin must skip. Fails only if memory runs
 * out. */
int compile_options_add_defaults(struct pool *pool, struct proto given, bool cpu, proto_writer *out,
				 rocstrap_error **err);
