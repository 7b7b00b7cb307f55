/* Small programs that reach each of ROCm's libraries through XLA, with their known results. */
#pragma once

#include "base/text.h"

struct selftest_program {
	const char *name;
	const char *body; /* makes %y from %x, both tensor<256x256xf32> */
	double expected;  /* of the sum of x * y, for each replica */
	bool collective;  /* to be run on all devices at once */
};

/* Ends with an empty entry. The first is the simplest. */
extern const struct selftest_program selftest_programs[];

/* StableHLO with no parameter and one f32 result. x counts 0, 1, 2, 0, 1... row by row. */
const char *selftest_text(struct pool *pool, const struct selftest_program *program);
