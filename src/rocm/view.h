/* A view: a directory of links shaped like AMD's /opt/rocm, for any ROCm. */
#pragma once

#include "rocm/rocm.h"

/* Besides the marker, only these entries may be files. */
#define VIEW_GENERATED_FILES \
	".info/version|bin/.hipVersion|share/hip/version|include/rocm-core/rocm_version.h"

/* A link or a small file; with neither `link` nor `text`, a second name of `compiler`. */
struct view_entry {
	const char *path; /* within the view */
	const char *link;
	const char *text;
	size_t binary_size; /* if not 0, `text` is that many bytes of any kind */
	bool executable;    /* only with `text` */
	const char
		*compiler; /* the file behind `link`, if it works fully only from inside the view */
};

typedef ARRAY(struct view_entry) view_entries;

/* Decides what a view of `rocm` holds, and writes nothing. With `inside`, the view is to lie
 * directly in the ROCm's prefix, and links into that are relative. Fails only for lack of memory.
 */
int view_design(const rocstrap_context *ctx, struct pool *pool, const rocstrap_rocm *rocm,
		bool inside, view_entries *entries, rocstrap_error **err);
/* Has each compiler's own file go into the view, in place of a link to it. That is for a ROCm in
 * the store, whose files never change. */
void view_take_in_compilers(view_entries *entries);
/* Whether `view`, which lies directly in its ROCm's prefix, is of release 0.1.0 and fails that
 * ROCm: it hides development files, or its ld.lld starts itself. */
bool view_is_outdated(const char *view);
/* Stands for the entry's path and content in the view's marker. */
const char *view_fingerprint(struct pool *pool, const struct view_entry *entry);
/* Fails unless `directory` is absent, empty, or a view in which all can be read, and either is ours
 * or is among `entries`. */
int view_check_replaceable(const view_entries *entries, const char *directory,
			   rocstrap_error **err);
/* Makes or atomically replaces the view. Fails, changing nothing, if the directory holds anything
 * that we did not put there, cannot be read whole, or holds the working directory. */
int view_write(const view_entries *entries, const char *directory, rocstrap_error **err);
/* Sets *out to a view below `cache` that is named by its content, and makes it if it is not there
 * yet. Fails if it cannot be written. */
int view_cached(struct pool *pool, const view_entries *entries, const char *cache, const char **out,
		rocstrap_error **err);
/* Whether view_cached() made that view on another machine. Also true if that cannot be read. */
bool view_is_from_elsewhere(const char *view);
