/* The library's main calls, for the tests of failing allocations and of threads. */
#pragma once

#include "base/text.h"

struct tour {
	const char *sysroot, *plugin, *view;
	char seen[16384]; /* what the calls gave, in words */
};

struct leg {
	const char *name;
	/* Releases all that it made, even on an error. */
	int (*walk)(struct tour *tour, rocstrap_error **err);
};

/* Ends with an empty entry. */
extern const struct leg legs[];
