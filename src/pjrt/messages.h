/* What XLA's and ROCm's messages mean. */
#pragma once

#include "base/text.h"

struct known_message {
	const char *id; /* doctor's name for it */
	const char *text;
	int code;
	const char *meaning, *remedy;
};

/* The first known message that occurs in `text`, or NULL. */
const struct known_message *messages_find(const char *text);
/* The line of `log` that holds `text`, without its time stamp and source position; NULL if there is none. */
const char *messages_line(struct pool *pool, const char *log, const char *text);
/* The line of a dead process's log that best says why it died, or NULL. */
const char *messages_last_words(struct pool *pool, const char *log);
/* Stores XLA's message, with its meaning and remedy if we know it, and otherwise with `code`. */
void messages_to_error(const char *text, int code, rocstrap_error **err);
