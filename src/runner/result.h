/* One attempt at one test, as a line of the worker's protocol and of the journal. */
#pragma once

#include "runner/suite.h"

struct result {
	const char *id;
	enum outcome outcome;
	const char *message, *details, *output;
	double seconds, own_seconds, shared_seconds;
	/* The scheduler adds these. */
	double start; /* since 1970; 0 if the test never started */
	unsigned attempts;
	bool finished; /* no rerun follows */
	const char *host;
	const char *gpus; /* as in the worker's ROCR_VISIBLE_DEVICES */
	const char *lane; /* the worker's place on the timeline */
};

struct result result_new(const char *id, enum outcome outcome, const char *message);
/* `fields` starts with the line's word. Those missing at the end get their defaults. */
bool result_parse(const string_list *fields, struct result *result);
const char *result_line(struct pool *pool, const struct result *result);
/* Valid UTF-8 that XML can hold; anything else becomes '?'. */
const char *result_printable(struct pool *pool, const char *text);
