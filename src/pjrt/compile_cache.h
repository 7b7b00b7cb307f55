/* Keeping what a client has compiled, and loading it in place of a second compilation. A cache that
 * cannot be used is no error: the program is then compiled. */
#pragma once

#include "pjrt/compilation.h"
#include "store/cache.h"

/* With this variable set, AMD's plugin leaves its code objects in $TMPDIR as it compiles. */
#define KEEP_FILES_VARIABLE "TF_ROCM_KEEP_XLA_TEMPFILES"

/* Where the code of one compilation is kept. */
struct cache_place {
	const rocstrap_client *client; /* NULL if the compilation passes the cache by */
	struct cache cache;
	struct sha256_text key;
	/* For a program that spans ranks, an entry starts with the name of the compilation that
	 * made it (pjrt/agreement.h). */
	bool spans_ranks;
	struct sha256_text compilation;
};

/* Fills *cache, which lives in `pool`, and is on only if it is wanted and this user's alone. Fails
 * if the option "cache" is not true or false, and as cache_locate(). */
int compile_cache_open(struct pool *pool, const rocstrap_plugin *plugin,
		       const rocstrap_values *options, struct cache *cache, rocstrap_error **err);
/* Fills *place, which lives in `pool`, for a compilation that has a client. Fails as
 * compile_cache_open() and cache_key_make(). */
int compile_cache_find(struct pool *pool, const struct compilation *compilation,
		       struct cache_place *place, rocstrap_error **err);
/* Gives the plugin's loaded executable, and in *code the bytes that it came from, which live in
 * `pool`. *loaded is NULL if the place is empty or damaged, or if the plugin refuses what it holds.
 * A program that spans ranks is loaded on all of them or on none, and then this fails as
 * agreement_reach(). */
int compile_cache_load(struct cache_place *place, const struct compilation *compilation,
		       struct pool *pool, struct proto *code, void **loaded, rocstrap_error **err);
/* Keeps the plugin's executable there, if it can. */
void compile_cache_save(const struct cache_place *place, void *executable);
