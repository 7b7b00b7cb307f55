/* Reading the messages and logs of XLA and ROCm. */
#pragma once

#include "base/text.h"
#include "pjrt/known_messages.h"

/* The first row of `table` that has a text which occurs in `text`, or NULL. */
const struct known_message *messages_find_in(const struct known_message *table, const char *text);
/* The same for program_messages, and then setup_messages. */
const struct known_message *messages_find(const char *text);
/* The first line of `text`, without the time stamp and source position that XLA's log gives it. */
const char *messages_plain_line(struct pool *pool, const char *text);
/* The line of a dead process's log that best says why it died, or NULL. */
const char *messages_last_words(struct pool *pool, const char *log);
/* The distinct error lines that rocBLAS, hipBLASLt and MIOpen wrote into `log`; of many, the first
 * and the last few. They name causes of which XLA reports only a status number. */
string_list messages_of_libraries(struct pool *pool, const char *log);
/* Whether `flags` turns HIP graphs on. It holds XLA_FLAGS or compile options as NAME=VALUE, of
 * which the last counts, and may be NULL. */
bool messages_graphs_asked_for(const char *flags);
/* Stores XLA's message as an error. A known one gets its meaning, code, remedy and finding; any
 * other gets `code`. */
void messages_to_error(const char *text, int code, rocstrap_error **err);
