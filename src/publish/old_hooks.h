/* Freeing the start-up hooks of older builds.
 *
 * Nothing tells which modulefiles, scripts and shells still name such a hook. So it is replaced by
 * a link to this build's, which reads the same variables.
 */
#pragma once

#include "publish/collect.h"

/* Adds what it frees to *collected; with `dry_run` it only counts. A hook stays if a Python has
 * loaded it, if it is of a newer release or not known to be ours, and if the store lacks this
 * build's. One that cannot be replaced draws a note. Fails if the hooks cannot be listed. */
int old_hooks_retire(const struct transaction *transaction, bool dry_run,
		     struct collected *collected, rocstrap_error **err);
