/* The attributes of a StableHLO module that decide how it must be compiled. */
#pragma once

#include "base/text.h"

#define REPLICAS_ATTRIBUTE "mhlo.num_replicas"
#define PARTITIONS_ATTRIBUTE "mhlo.num_partitions"
#define LAYOUT_ATTRIBUTE "mhlo.layout_mode"

/* The most replicas, and the highest number of a device, that can be asked for. */
enum {
	DEVICES_MAX = 4096
};

struct module {
	size_t replicas, partitions; /* 0 if the module does not say */
	ARRAY(size_t) layouts;       /* each offset at which the name LAYOUT_ATTRIBUTE is spelt */
};

/* Whether the bytes start as MLIR bytecode does. */
bool module_is_bytecode(const void *data, size_t size);
/* Reads text or bytecode as far as it can: judging the program is XLA's business. */
void module_read(struct pool *pool, const void *data, size_t size, struct module *module);
/* The half of module_read() for bytecode. *module must be empty. */
void module_read_bytecode(struct pool *pool, const void *data, size_t size, struct module *module);
/* Whether its shardings are all for GSPMD, the partitioner that came before Shardy. */
bool module_is_for_gspmd(const void *data, size_t size);
/* The program with all its parameters and results in row-major order: `data` itself, or a copy of
 * the same size. NULL if memory runs out. */
const void *module_without_layouts(struct pool *pool, const struct module *module, const void *data,
				   size_t size);
