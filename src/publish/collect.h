/* Freeing what no environment uses. */
#pragma once

#include "publish/transaction.h"

struct collected {
	size_t wheels, downloads, views, cache_entries;
	uint64_t bytes;
};

/* Deletes unused wheels, unfinished downloads and views of ROCm trees that are gone, and counts
 * them; with `dry_run` it only counts. It is safe beside running installs. If an area of the store
 * or a manifest cannot be read, it fails and deletes nothing. */
int collect_garbage(const struct transaction *transaction, bool dry_run,
		    struct collected *collected, rocstrap_error **err);
/* Gives up this run's pin on a wheel that turned out to be of no use, and deletes it unless an
 * environment or another run uses it. Fails, deleting nothing, if that cannot be found out. */
int collect_rejected_wheel(const struct transaction *transaction, const char *sha256,
			   rocstrap_error **err);
/* Trims the compile cache, or with `all` empties it, and adds that to *collected. Fails as
 * cache_locate() and cache_trim(). */
int collect_cache(const struct transaction *transaction, bool all, bool dry_run,
		  struct collected *collected, rocstrap_error **err);
