/* Printing: results on standard output, everything else on standard error. */
#pragma once

#include "cli/cli.h"

/* A rocstrap_listener; `user` is the cli. */
void output_notice(void *user, int severity, const char *message);
void output_error(struct cli *cli, const rocstrap_error *error);
/* Takes over `value`; NULL means that memory ran out. */
int output_json(struct cli *cli, json_t *value, rocstrap_error **err);
/* "error", "warning" or "note", coloured if `stream` is a terminal. */
const char *output_severity(const struct cli *cli, FILE *stream, int severity);
bool output_is_terminal(const struct cli *cli, FILE *stream);

/* null for NULL. Bytes that are not UTF-8, as a path may hold, become '?'. */
json_t *json_text(const char *text);
/* null for a negative number. */
json_t *json_known(int64_t number);
json_t *json_texts(const string_list *texts);

struct table {
	struct pool *pool;
	size_t columns;
	string_list cells;
};

/* The headings are separated by '|'. */
struct table table_new(struct pool *pool, const char *headings);
/* The next cell, row by row; NULL shows as "-". */
void table_add(struct table *table, const char *cell);
void table_print(const struct table *table, FILE *stream, const char *indent);
