/* Descriptions of GPUs, as the text of XLA's GpuTargetConfigProto. */
#pragma once

#include "pjrt/client.h"

/* Ours for a target that XLA accepts; NULL for others. */
const char *target_config_for(struct pool *pool, const char *target);
string_list target_config_names(struct pool *pool);
/* The gfx name in a description, or NULL if it is not one of a ROCm GPU. */
const char *target_config_target(struct pool *pool, const char *config);
/* The description of a live client's first GPU. */
int target_config_of_client(const rocstrap_client *client, struct pool *pool, const char **config,
			    rocstrap_error **err);
