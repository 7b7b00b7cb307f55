/* An install of ROCm: a set of components, each with its own path and version. */
#pragma once

#include "base/context.h"

struct rocm_component {
	const char *name, *path;
	const char *version; /* its own; for bitcode, that of the LLVM that produced it */
	const char *release; /* the ROCm release that it came with, where anything tells */
};

struct rocstrap_rocm {
	const char *sysroot;
	const char *prefix, *kind, *version;
	const char *found_by; /* the variable that led to it, if any */
	const char *mixed;    /* the releases that it mixes, in words; NULL if they agree */
	bool dedicated;       /* its directories hold nothing but ROCm */
	bool split;           /* one prefix per component */
	string_list roots, library_directories;
	string_list libraries; /* ROCm's own, by path; for each file name only the first */
	ARRAY(struct rocm_component) components;
};

/* NULL if the install lacks it. */
const struct rocm_component *rocm_component(const rocstrap_rocm *rocm, const char *name);
/* Whether a file name is that of one of ROCm's libraries. */
bool rocm_owns_library(const char *name);
/* The existing paths that match `pattern` below any of the install's roots. */
string_list rocm_glob(const struct fs *fs, const rocstrap_rocm *rocm, const char *pattern);
/* Compares versions as numbers; NULL is the lowest. */
int rocm_version_compare(const char *a, const char *b);
/* Whether two releases have the same major and minor, as far as both go. */
bool rocm_releases_agree(const char *a, const char *b);
/* The digits and dots at the start of `text`, or NULL. */
const char *rocm_leading_version(struct pool *pool, const char *text);
