/* All that can change the code that a compilation gives, as one hash. */
#pragma once

#include "pjrt/compilation.h"

/* A process keeps the first XLA_FLAGS that XLA reads, and the first file that it loads under a
 * name. This notes both, so call it before each step in which the plugin may read its flags. Once
 * they have changed, nobody can tell what the plugin goes by, and no compilation has a key. */
void cache_key_watch(const rocstrap_plugin *plugin);

/* Gives the key of a compilation for its client. It is empty if the compilation must take place:
 * because a flag has it read or write a file, or because something that it depends on is unknown.
 * Fails for a bad option, and as identity_digest(). */
int cache_key_make(const struct compilation *compilation, struct sha256_text *key,
		   rocstrap_error **err);
/* The same for GPUs that are not here, once the job's handlers have been provided. */
int cache_key_make_absent(const struct absent_compilation *job,
			  const struct compilation *compilation, struct sha256_text *key,
			  rocstrap_error **err);
