/* Finding a lock's files in the indexes that the user names, in place of where the lock found them.
 */
#pragma once

#include "index/plan.h"
#include "index/selection.h"

/* Gives the wheels of a lock's plan their URLs in the selection's indexes. It warns of a file that
 * an index lacks, which keeps its URL. Fails if an index cannot be read. */
int redirect_lock(struct session *session, const struct selection *selection, struct plan *plan,
		  rocstrap_error **err);
