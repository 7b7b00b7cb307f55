/* Protocol buffers' wire format, for the two messages that PJRT passes as bytes. */
#pragma once

#include "base/pool.h"

struct proto {
	const unsigned char *data;
	size_t size;
};

struct proto_field {
	unsigned number;
	uint64_t value;     /* of a varint */
	struct proto bytes; /* of a length-delimited field; otherwise NULL */
};

/* Each takes from the front. False at the end, or at anything malformed. */
bool proto_next(struct proto *message, struct proto_field *field);
bool proto_next_varint(struct proto *packed, uint64_t *value);
/* The first length-delimited field of that number; NULL data if there is none. */
struct proto proto_find(struct proto message, unsigned number);
/* The value of the first field of that number; 0 if there is none. */
uint64_t proto_number(struct proto message, unsigned number);

typedef ARRAY(int64_t) proto_number_list;

/* The values of a repeated field, whether packed or not. */
proto_number_list proto_numbers(struct pool *pool, struct proto message, unsigned number);

typedef ARRAY(unsigned char) proto_writer;

/* Appends a bare varint, as a packed field holds them. */
void proto_put_varint(struct pool *pool, proto_writer *out, uint64_t value);
/* Each appends one field with that number. */
void proto_put_number(struct pool *pool, proto_writer *out, unsigned number, uint64_t value);
void proto_put_double(struct pool *pool, proto_writer *out, unsigned number, double value);
void proto_put_bytes(struct pool *pool, proto_writer *out, unsigned number, const void *data,
		     size_t size);
