/* The targets that device code is for, as its makers write them, and how to get another's. */
#pragma once

#include "doctor/exam.h"

/* The target whose number follows `mark` in a file's name, such as gfx1030, gfx110X or
 * gfx10-3-generic; NULL for none. */
const char *target_in_name(struct pool *pool, const char *name, const char *mark);
/* Whether code for any of the `offered` targets, which may be families or generic, runs on
 * `target`. */
bool targets_cover(struct pool *pool, const string_list *offered, const char *target);
/* What to do about code that is only for the `offered` targets, if an install would replace it. */
const char *remedy_for_code(const struct exam *exam, const string_list *offered,
			    const char *target);
/* The same for code of exam->rocm, which may be one that no install replaces. */
const char *remedy_for_rocms_code(const struct exam *exam, const string_list *offered,
				  const char *target);
