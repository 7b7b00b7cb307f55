/* A compiled program as bytes: a header that says what it was made for, then the plugin's own bytes per target. */
#pragma once

#include "pjrt/client.h"
#include "pjrt/signature.h"

struct compiled_code {
	const char *target;
	const void *data;
	size_t size;
};

struct compiled_file {
	const char *plugin_fingerprint, *plugin_label;
	struct signature signature;
	ARRAY(struct compiled_code) codes;
	/* XLA loads code only in the very xnack and ECC mode that it was compiled for. For a GPU in another mode, a
	 * file made without the GPU keeps the program and its options, as NAME=VALUE. */
	struct compiled_code source;
	string_list options;
};

void compiled_file_start(struct pool *pool, const rocstrap_plugin *plugin, const struct signature *signature,
			 struct compiled_file *file);
/* Serialises the plugin's executable as the code for `target`. */
int compiled_file_add(struct pool *pool, struct compiled_file *file, const struct pjrt_api *api, void *executable,
		      const char *target, rocstrap_error **err);
/* Release *data with free(). */
int compiled_file_write(const struct compiled_file *file, void **data, size_t *size, rocstrap_error **err);

bool compiled_file_is(const void *data, size_t size);
/* The codes borrow from `data`. */
int compiled_file_parse(struct pool *pool, const void *data, size_t size, struct compiled_file *file,
			rocstrap_error **err);
/* The code that this client can load. XLA may crash on another plugin's bytes, so they never reach it. */
int compiled_file_choose(const struct compiled_file *file, const rocstrap_client *client,
			 const struct compiled_code **code, rocstrap_error **err);
