/* A program's parameters. XLA checks only their sizes, and would run s32 data as f32. */
#pragma once

#include "pjrt/protobuf.h"
#include "pjrt/shape.h"

enum {
	PARAMETERS_MAX = 1 << 16
};

struct parameter {
	const char *name;
	rocstrap_shape shape;
};

struct signature {
	bool known;
	size_t replicas; /* what the module asks for; 0 if it does not say */
	ARRAY(struct parameter) parameters;
};

/* Both leave `known` false if they cannot tell: judging the program is XLA's business. */
void signature_from_text(struct pool *pool, const char *text, size_t size, struct signature *signature);
void signature_from_hlo(struct pool *pool, struct proto module, struct signature *signature);

/* `count` is for all replicas together. */
int signature_check_count(const struct signature *signature, size_t count, size_t replicas, rocstrap_error **err);
int signature_check_shape(const struct signature *signature, size_t index, const rocstrap_shape *given,
			  rocstrap_error **err);
