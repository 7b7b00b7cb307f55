/* Finding the other files of this installation, wherever the tree has been moved. Each function
 * that takes `err` sets *path, or fails with ROCSTRAP_ERROR_NOT_FOUND. */
#pragma once

#include "base/context.h"

#define DROP_IN_FILE "librocstrap-pjrt.so"

/* $ROCSTRAP_HELPER, or the helper that belongs to the caller's file. */
int companion_helper(const rocstrap_context *ctx, struct pool *pool, const char **path,
		     rocstrap_error **err);
/* The `rocstrap` that belongs to that helper. */
int companion_command(const rocstrap_context *ctx, struct pool *pool, const char **path,
		      rocstrap_error **err);
/* The `rocstrap` that is to keep a child (see keeper.h): our own, whatever $ROCSTRAP_HELPER says,
 * or else that helper's. */
int companion_keeper(const rocstrap_context *ctx, struct pool *pool, const char **path,
		     rocstrap_error **err);
/* A library that the relocatable build carries, or NULL. */
const char *companion_bundled_library(const rocstrap_context *ctx, struct pool *pool,
				      const char *name);
/* The Python of the environment that our wheel was installed in, or NULL. */
const char *companion_python(const rocstrap_context *ctx, struct pool *pool);
/* The librocstrap-inert.so that belongs to that helper. */
int companion_inert_library(const rocstrap_context *ctx, struct pool *pool, const char **path,
			    rocstrap_error **err);
/* The drop-in PJRT plugin that belongs to that helper. */
int companion_drop_in(const rocstrap_context *ctx, struct pool *pool, const char **path,
		      rocstrap_error **err);
/* The librocstrap-jax.so that belongs to the caller's file, or else to that helper. */
int companion_jax_library(const rocstrap_context *ctx, struct pool *pool, const char **path,
			  rocstrap_error **err);
