/* Inert stand-ins for the libraries that only profile or monitor. AMD's plugins link to them, and
 * distributions leave them out. */
#pragma once

#include "rocm/closure.h"
#include "rocm/view.h"

#define PROFILING_REMEDY \
	"To profile the GPU, run `rocstrap install`, which brings a ROCm with its profiler."

/* Moves each problem that a stand-in solves from closure->problems to closure->stand_ins. Where the
 * real library lies outside every ROCm, that joins the closure instead. */
void stand_ins_choose(struct closure *closure);
/* A clause for people that names the closure's stand-ins and what is lost; NULL if it has none. */
const char *stand_ins_describe(struct pool *pool, const struct closure *closure);
/* Loads the closure's stand-ins from memory, unless they are loaded. Fails if the library that
 * needs one cannot be read, and as made_library_open(). */
int stand_ins_open(const struct closure *closure, rocstrap_error **err);
/* For hosts that leave the search to the loader: adds the stand-ins that `plugin` needs with `rocm`
 * to a view's entries. Fails if its imports cannot be read. A plugin that is no library gets none.
 */
int stand_ins_link(const rocstrap_context *ctx, struct pool *pool, const rocstrap_rocm *rocm,
		   const char *plugin, view_entries *entries, rocstrap_error **err);
/* Whether `path` leads to such a stand-in in a view. */
bool stand_in_is_at(const struct fs *fs, const char *path);
/* Whether `path` is a library that `rocm` may lack and that belongs to no other ROCm. */
bool stand_in_gives_way_to(const struct fs *fs, const rocstrap_rocm *rocm, const char *path);
