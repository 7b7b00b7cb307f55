/* One entry per parser. Each aborts if what it read breaks a promise that callers rely on. */
#pragma once

#include "base/context.h"

struct input {
	struct pool *pool;
	rocstrap_context *ctx; /* with no variables */
	const char *scratch;   /* a directory, the same from call to call */
	char *data;            /* exactly `size` bytes, so that a sanitizer sees any read past them */
	size_t size;
	const char *text; /* a copy with a NUL at the end */
};

struct fuzz_target {
	const char *name;
	void (*run)(const struct input *input);
};

/* Both end with an empty entry. */
extern const struct fuzz_target machine_targets[], format_targets[];

const struct fuzz_target *fuzz_find(const char *name);
void fuzz_one(const struct fuzz_target *target, const void *data, size_t size);
/* Writes a file below the scratch directory, and returns its path. */
const char *fuzz_file(const struct input *input, const char *name, const void *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
_Noreturn void fuzz_fail(const char *condition);
