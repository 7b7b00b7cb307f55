/* What tells one loaded plugin, with its ROCm, from every other. */
#pragma once

#include "rocm/closure.h"
#include "store/cache.h"

#include <stdatomic.h>

struct plugin_identity {
	int fd;               /* the plugin's file, which may lose its name while it is loaded */
	struct stat status;   /* of that file, as it was loaded */
	uint64_t fingerprint; /* what the compiled files of release 0.1 know it by */
	/* Of the libraries, bitcode and tools that it works with. */
	struct sha256_text surroundings;

	/* The first thread to have the hash of the file claims `digest`, fills it, and says so. */
	atomic_bool digest_claimed, digest_known;
	struct sha256_text digest;
};

/* Fills a zeroed *identity, whose `fd` is -1, for the plugin that `closure` is about to load. The
 * caller closes `fd`. Fails if the file cannot be opened, or if memory runs out. */
int identity_take(const struct closure *closure, struct plugin_identity *identity,
		  rocstrap_error **err);

/* Adds the version of `rocm`, which may be NULL, and the size and time of each of its parts. */
void identity_add_rocm(struct sha256 *hash, struct pool *pool, const rocstrap_rocm *rocm);

/* Gives the SHA-256 of the plugin's file. That takes tenths of a second, so the cache remembers it
 * for as long as the file stays untouched. Fails if the file cannot be read or was overwritten
 * since it was loaded, and as cache_locate(). */
int identity_digest(const rocstrap_plugin *plugin, struct sha256_text *digest,
		    rocstrap_error **err);
