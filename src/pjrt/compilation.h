/* What a compilation sends to the plugin, with a client or without. */
#pragma once

#include "pjrt/compile_options.h"
#include "program/program.h"

struct compilation {
	const struct pjrt_program *program;
	struct compile_options options;
	struct signature signature;
	struct pool scratch; /* holds the placement, and the program if it had to be changed */
};

/* What is asked of a compilation for GPUs that are not here. */
struct absent_compilation {
	const rocstrap_plugin *plugin;
	const void *program;
	size_t size;
	const rocstrap_values *options;
	const char *config;        /* XLA's description of each GPU */
	const char *object_folder; /* where XLA leaves its code objects */
};

#define AUTO_COMPILATION(name) \
	__attribute__((cleanup(compilation_release))) struct compilation name = { 0 }
void compilation_release(struct compilation *compilation);

/* `client` and `options` may be NULL. The program, which may be an export, is borrowed; the
 * signature lives in `pool`. Fails for a program or a placement that we can tell will not work. */
int compilation_prepare(struct pool *pool, const rocstrap_client *client, const void *program,
			size_t size, const rocstrap_values *options, struct compilation *out,
			rocstrap_error **err);

/* Asks the plugin's executable for what `signature` does not know, and for the shardings. Fails if
 * a parameter or result has an obstacle, or a sharding that cannot be followed, and for a program
 * that the CPU plugin is known to get wrong. */
int compilation_complete_signature(const rocstrap_plugin *plugin, void *executable,
				   struct pool *pool, struct signature *signature,
				   rocstrap_error **err);
