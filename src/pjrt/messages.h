/* What XLA's and ROCm's messages mean. */
#pragma once

#include "base/text.h"

#define PLAIN_PRODUCTS_REMEDY \
	"Use f32, or have products compiled as plain, slower loops: --option xla_gpu_enable_triton_gemm=false " \
	"--option xla_gpu_gemm_rewrite_size_threshold=1000000000000"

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
