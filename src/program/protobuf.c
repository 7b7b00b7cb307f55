#include "program/protobuf.h"

#include <string.h>

/* A field starts with a tag: its number, and in the lowest bits its wire type. */
enum {
	WIRE_TYPE_BITS = 3,
	WIRE_TYPE_MASK = (1 << WIRE_TYPE_BITS) - 1,
};

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

bool proto_next_varint(struct proto *packed, uint64_t *value)
{
	*value = 0;
	for (unsigned shift = 0; packed->size && shift < 64; shift += 7) {
		unsigned char byte = *packed->data++;

		packed->size--;
		*value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

static bool take_bytes(struct proto *message, uint64_t size, struct proto *taken)
{
	if (size > message->size)
		return false;
	*taken = (struct proto){ message->data, size };
	message->data += size;
	message->size -= size;
	return true;
}

bool proto_next(struct proto *message, struct proto_field *field)
{
	struct proto skipped;
	uint64_t tag;
	uint64_t size;

	if (!proto_next_varint(message, &tag))
		return false;
	*field = (struct proto_field){ .number = (unsigned)(tag >> WIRE_TYPE_BITS) };
	switch (tag & WIRE_TYPE_MASK) {
	case WIRE_VARINT:
		return proto_next_varint(message, &field->value);
	case WIRE_FIXED64:
		return take_bytes(message, sizeof(uint64_t), &skipped);
	case WIRE_FIXED32:
		return take_bytes(message, sizeof(uint32_t), &skipped);
	case WIRE_BYTES:
		if (!proto_next_varint(message, &size))
			return false;
		return take_bytes(message, size, &field->bytes);
	default:
		return false;
	}
}

struct proto proto_find(struct proto message, unsigned number)
{
	struct proto_field field;

	while (proto_next(&message, &field))
		if (field.number == number)
			return field.bytes;
	return (struct proto){ 0 };
}

proto_number_list proto_numbers(struct pool *pool, struct proto message, unsigned number)
{
	proto_number_list numbers = { 0 };
	struct proto_field field;
	uint64_t value;

	while (proto_next(&message, &field)) {
		if (field.number != number)
			continue;
		if (!field.bytes.data)
			ARRAY_ADD(pool, &numbers, (int64_t)field.value);
		while (proto_next_varint(&field.bytes, &value))
			ARRAY_ADD(pool, &numbers, (int64_t)value);
	}
	return numbers;
}

uint64_t proto_number(struct proto message, unsigned number)
{
	struct proto_field field;

	while (proto_next(&message, &field))
		if (field.number == number)
			return field.value;
	return 0;
}

static void put_raw(struct pool *pool, proto_writer *out, const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		ARRAY_ADD(pool, out, ((const unsigned char *)data)[i]);
}

void proto_put_varint(struct pool *pool, proto_writer *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		ARRAY_ADD(pool, out, (unsigned char)(value | 0x80));
	ARRAY_ADD(pool, out, (unsigned char)value);
}

static void put_tag(struct pool *pool, proto_writer *out, unsigned number, enum wire_type type)
{
	proto_put_varint(pool, out, number << WIRE_TYPE_BITS | type);
}

void proto_put_number(struct pool *pool, proto_writer *out, unsigned number, uint64_t value)
{
	put_tag(pool, out, number, WIRE_VARINT);
	proto_put_varint(pool, out, value);
}

void proto_put_double(struct pool *pool, proto_writer *out, unsigned number, double value)
{
	unsigned char bytes[sizeof value];

	memcpy(bytes, &value, sizeof value);
	put_tag(pool, out, number, WIRE_FIXED64);
	put_raw(pool, out, bytes, sizeof bytes);
}

void proto_put_bytes(struct pool *pool, proto_writer *out, unsigned number, const void *data,
		     size_t size)
{
	put_tag(pool, out, number, WIRE_BYTES);
	proto_put_varint(pool, out, size);
	put_raw(pool, out, data, size);
}
