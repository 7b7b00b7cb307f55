/* The targets to compile for without their GPUs, each with the description that XLA needs. */
#pragma once

#include "program/code_objects.h"

struct compiled_target {
	const char *name;   /* such as "gfx942" */
	const char *mode;   /* such as "gfx942:sramecc+:xnack-" */
	const char *config; /* XLA's description of the GPU */

	/* Compiling fills in the rest. */
	size_t devices;     /* how many the program runs on */
	int64_t memory;     /* the bytes that it takes on each; -1 if unknown */
	int64_t gpu_memory; /* the bytes that each has; -1 if unknown */
	bool cached;        /* whether its code came from the compile cache */
	kernel_list kernels;
	const char *log; /* XLA's own; NULL if compiling did not get to this target */
};

typedef ARRAY(struct compiled_target) target_list;

/* Adds to *targets those that `config_files` describe, then those that `lists` name, where a list
 * is as typed: "gfx942,gfx90a:xnack+". Each mode comes once. Fails for a file that cannot be read
 * or describes no AMD GPU, an empty list, or a target that has no description. */
int target_list_read(struct pool *pool, const string_list *config_files, const string_list *lists,
		     target_list *targets, rocstrap_error **err);
