/* Judging a library's closure. The plugin and the Python plugin's modules share this. */
#pragma once

#include "doctor/exam.h"
#include "rocm/closure.h"

struct library_verdict {
	enum finding_id id; /* FINDING_NONE if there is nothing to say */
	const char *message, *remedy;
};

/* None of these can fail: the pool tells if memory ran out. */

/* What to say of one of the closure's problems. */
struct library_verdict judge_library_problem(const struct exam *exam, const struct closure *closure,
					     const struct closure_problem *problem);
/* The same, if the library is there and the loader passes over it; otherwise nothing. */
struct library_verdict judge_passed_over(const struct exam *exam, const struct closure *closure,
					 const struct closure_problem *problem);
/* The same, if the fault lies with a library of another system that LD_LIBRARY_PATH brings in;
 * otherwise nothing. */
struct library_verdict judge_intruder(const struct exam *exam, const struct closure *closure,
				      const struct closure_problem *problem);
/* Reports, with that severity, the closure's libraries that are whole and yet cannot be mapped. */
void check_refusals(struct exam *exam, const struct closure *closure, int severity);
/* The same for those that need a newer processor. check_refusals() includes it. */
void check_processor(struct exam *exam, const struct closure *closure, int severity);
/* Warns of functions that HSA or libdrm is too old to have. */
void check_functions(struct exam *exam, const struct closure *closure);
/* The shell command that puts the library first in LD_PRELOAD. */
const char *command_to_preload(const struct closure *closure, const char *path);
/* The shell command that takes the directories of those libraries out of LD_LIBRARY_PATH. */
const char *command_to_drop(const struct closure *closure, const string_list *paths);
