/* Writing the lock that `install --lock` names. */
#pragma once

#include "install/install.h"

/* Writes result->plan to the selection's lock, unless there is none or the plan came from it. Sets
 * *overtaken, and changes nothing, if another run has made a different lock there meanwhile. Fails
 * if it cannot be written. */
int lock_file_write(struct pool *pool, const struct installation *result, bool durable,
		    bool *overtaken, rocstrap_error **err);
