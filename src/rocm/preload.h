/* Opening a plugin so that its ROCm libraries come from one chosen tree. */
#pragma once

#include "rocm/closure.h"

/* Resolves `library` and the libraries that it or HIP opens later by name. `rocm` may be NULL.
 * A missing library that gets a stand-in is no problem. Starts *closure, and fails as closure_add()
 * does. */
int preload_plan(const rocstrap_context *ctx, struct pool *pool, const rocstrap_rocm *rocm,
		 const struct fs *where, const char *library, struct closure *closure,
		 rocstrap_error **err);
/* Opens, by path and in dependency order, everything that the loader might otherwise take from
 * elsewhere, then the library itself. None is ever closed, and none can change the host's signal
 * handlers. Fails, naming each cause, if a library is missing or refused, and with
 * ROCSTRAP_ERROR_CONFLICT if the process has loaded another ROCm. A NULL `handle` leaves the
 * library itself for the host to open. */
int preload_open(struct closure *closure, void **handle, rocstrap_error **err);
/* Adds a library of the closure's own tree, unless it or something that it needs cannot be loaded.
 * Says whether it did. */
bool preload_add_if_loadable(struct closure *closure, const char *path);
