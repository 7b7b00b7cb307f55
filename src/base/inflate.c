#include "base/inflate.h"

#include <endian.h>
#include <pthread.h>
#include <string.h>

enum {
	CODE_BITS_MAX = 15,
	QUICK_BITS = 10,
	END_OF_BLOCK = 256,
	LONGEST_MATCH = 285, /* the last symbol that has a meaning */
	LITERAL_SYMBOLS = 288,
	DISTANCE_SYMBOLS = 30,
	WIDTH_SYMBOLS = 19,
};

enum block_kind {
	BLOCK_STORED,
	BLOCK_FIXED,
	BLOCK_DYNAMIC,
};

struct stream {
	const unsigned char *at;
	const unsigned char *end;
	uint64_t bits; /* the next one is the lowest */
	unsigned bit_count;
	unsigned char *out;
	size_t written;
	size_t room;
	bool failed; /* sticky; what is read from then on is zero */
};

/* A canonical Huffman code. */
struct code {
	uint16_t counts[CODE_BITS_MAX + 1]; /* of the symbols of each width */
	uint16_t symbols[LITERAL_SYMBOLS];  /* by width, then by value */
	/* By the stream's next bits. The width is 0 where the symbol needs more of them. */
	struct quick_entry {
		uint16_t symbol;
		uint16_t width;
	} quick[1 << QUICK_BITS];
};

static inline void refill(struct stream *stream)
{
	while (stream->bit_count <= 56 && stream->at < stream->end) {
		stream->bits |= (uint64_t)*stream->at++ << stream->bit_count;
		stream->bit_count += 8;
	}
}

static inline unsigned take_bits(struct stream *stream, unsigned count)
{
	unsigned value;

	if (stream->bit_count < count)
		refill(stream);
	if (stream->bit_count < count) {
		stream->failed = true;
		return 0;
	}
	value = stream->bits & ((1U << count) - 1);
	stream->bits >>= count;
	stream->bit_count -= count;
	return value;
}

/* Codes lie in the stream with their highest bit first, unlike all else. */
static void add_quick(struct code *code, unsigned pattern, struct quick_entry entry)
{
	unsigned reversed = 0;

	for (unsigned bit = 0; bit < entry.width; bit++)
		reversed = reversed << 1 | (pattern >> bit & 1);
	for (unsigned next = reversed; next < 1 << QUICK_BITS; next += 1 << entry.width)
		code->quick[next] = entry;
}

/* False if there are more symbols of some width than it has patterns. */
static bool make_code(struct code *code, const unsigned char *widths, unsigned count)
{
	unsigned pattern = 0;
	unsigned placed = 0;

	memset(code, 0, sizeof *code);
	for (unsigned width = 1; width <= CODE_BITS_MAX; width++) {
		pattern <<= 1;
		for (unsigned symbol = 0; symbol < count; symbol++) {
			if (widths[symbol] != width)
				continue;
			if (pattern >> width)
				return false;
			if (width <= QUICK_BITS)
				add_quick(code, pattern, (struct quick_entry){ symbol, width });
			code->symbols[placed++] = symbol;
			code->counts[width]++;
			pattern++;
		}
	}
	return true;
}

static unsigned take_long_symbol(struct stream *stream, const struct code *code)
{
	unsigned rank =
		0; /* of the bits so far, among the patterns that no shorter symbol starts */
	unsigned shorter = 0;

	for (unsigned width = 1; width <= CODE_BITS_MAX; width++) {
		rank = rank << 1 | take_bits(stream, 1);
		if (rank < code->counts[width])
			return code->symbols[shorter + rank];
		rank -= code->counts[width];
		shorter += code->counts[width];
	}
	stream->failed = true;
	return 0;
}

static inline unsigned take_symbol(struct stream *stream, const struct code *code)
{
	struct quick_entry entry;

	if (stream->bit_count < QUICK_BITS)
		refill(stream);
	entry = code->quick[stream->bits & ((1 << QUICK_BITS) - 1)];
	if (!entry.width)
		return take_long_symbol(stream, code);
	take_bits(stream, entry.width);
	return entry.symbol;
}

/* Lengths and distances are written like floats: each `group` of symbols after the first two has
 * one more extra bit, and so covers twice the range. */
static size_t take_scaled(struct stream *stream, unsigned symbol, unsigned group)
{
	if (symbol < 2 * group)
		return symbol;

	unsigned extra = symbol / group - 1;
	return ((size_t)(group + symbol % group) << extra) + take_bits(stream, extra);
}

static bool copy_match(struct stream *stream, unsigned symbol, const struct code *distances)
{
	size_t length = 258;
	size_t distance;

	if (symbol > LONGEST_MATCH)
		return false;
	if (symbol < LONGEST_MATCH)
		length = 3 + take_scaled(stream, symbol - END_OF_BLOCK - 1, 4);
	distance = 1 + take_scaled(stream, take_symbol(stream, distances), 2);
	if (distance > stream->written || length > stream->room - stream->written)
		return false;

	/* Byte by byte, since a match may repeat what it has just written. */
	unsigned char *to = stream->out + stream->written;
	const unsigned char *from = to - distance;
	for (size_t i = 0; i < length; i++)
		to[i] = from[i];
	stream->written += length;
	return true;
}

/* `widths` has those of the literals, then those of the distances. */
static bool unpack_symbols(struct stream *stream, const unsigned char *widths,
			   unsigned literal_count, unsigned distance_count)
{
	struct code literals;
	struct code distances;

	if (!make_code(&literals, widths, literal_count))
		return false;
	if (!make_code(&distances, widths + literal_count, distance_count))
		return false;
	while (!stream->failed) {
		unsigned symbol = take_symbol(stream, &literals);

		if (symbol == END_OF_BLOCK)
			return true;
		if (symbol < END_OF_BLOCK && stream->written < stream->room)
			stream->out[stream->written++] = symbol;
		else if (symbol < END_OF_BLOCK || !copy_match(stream, symbol, &distances))
			return false;
	}
	return false;
}

static bool unpack_fixed(struct stream *stream)
{
	unsigned char widths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS];

	memset(widths, 8, LITERAL_SYMBOLS);
	memset(widths + 144, 9, 256 - 144);
	memset(widths + 256, 7, 280 - 256);
	memset(widths + LITERAL_SYMBOLS, 5, DISTANCE_SYMBOLS);
	return unpack_symbols(stream, widths, LITERAL_SYMBOLS, DISTANCE_SYMBOLS);
}

/* The widths have a code of their own, whose last three symbols stand for runs. */
static bool take_widths(struct stream *stream, const struct code *code, unsigned char *widths,
			unsigned count)
{
	for (unsigned done = 0; done < count;) {
		unsigned symbol = take_symbol(stream, code);
		unsigned width = 0;
		unsigned run = 1;

		if (symbol <= CODE_BITS_MAX) {
			width = symbol;
		} else if (symbol == 16) {
			if (!done)
				return false;
			width = widths[done - 1];
			run = 3 + take_bits(stream, 2);
		} else if (symbol == 17) {
			run = 3 + take_bits(stream, 3);
		} else {
			run = 11 + take_bits(stream, 7);
		}
		if (run > count - done)
			return false;
		memset(widths + done, (int)width, run);
		done += run;
	}
	return true;
}

static bool unpack_dynamic(struct stream *stream)
{
	static const unsigned char order[WIDTH_SYMBOLS] = { 16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
							    11, 4,  12, 3, 13, 2, 14, 1, 15 };
	unsigned char widths[LITERAL_SYMBOLS + DISTANCE_SYMBOLS] = { 0 };
	unsigned literal_count = 257 + take_bits(stream, 5);
	unsigned distance_count = 1 + take_bits(stream, 5);
	unsigned width_count = 4 + take_bits(stream, 4);
	struct code code;

	if (distance_count > DISTANCE_SYMBOLS)
		return false;
	for (unsigned i = 0; i < width_count; i++)
		widths[order[i]] = take_bits(stream, 3);
	if (!make_code(&code, widths, WIDTH_SYMBOLS))
		return false;
	if (!take_widths(stream, &code, widths, literal_count + distance_count))
		return false;
	return unpack_symbols(stream, widths, literal_count, distance_count);
}

static bool unpack_stored(struct stream *stream)
{
	size_t length;

	take_bits(stream, stream->bit_count % 8);
	length = take_bits(stream, 16);
	if (take_bits(stream, 16) != (length ^ 0xffff))
		return false;
	/* The bytes that were read ahead go back. */
	stream->at -= stream->bit_count / 8;
	stream->bits = 0;
	stream->bit_count = 0;
	if (length > (size_t)(stream->end - stream->at) || length > stream->room - stream->written)
		return false;
	memcpy(stream->out + stream->written, stream->at, length);
	stream->at += length;
	stream->written += length;
	return true;
}

static bool unpack_block(struct stream *stream)
{
	switch (take_bits(stream, 2)) {
	case BLOCK_STORED:
		return unpack_stored(stream);
	case BLOCK_FIXED:
		return unpack_fixed(stream);
	case BLOCK_DYNAMIC:
		return unpack_dynamic(stream);
	default:
		return false;
	}
}

static bool unpack_blocks(struct stream *stream)
{
	bool last = false;

	while (!last) {
		last = take_bits(stream, 1);
		if (!unpack_block(stream) || stream->failed)
			return false;
	}
	return true;
}

bool inflate_whole(const void *packed, size_t packed_size, void *out, size_t size)
{
	struct stream stream = { .at = packed, .out = out, .room = size };

	stream.end = stream.at + packed_size;
	return unpack_blocks(&stream) && stream.written == size;
}

size_t inflate_start(const void *packed, size_t packed_size, void *out, size_t room)
{
	struct stream stream = { .at = packed, .out = out, .room = room };

	stream.end = stream.at + packed_size;
	unpack_blocks(&stream);
	return stream.written;
}

/* [n][byte] is the CRC of that byte and n zeros, so that eight bytes take one step. */
static uint32_t crc_tables[8][256];

static void fill_crc_tables(void)
{
	const uint32_t polynomial = 0xedb88320;

	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int zeros = 0; zeros < 8; zeros++) {
			for (int bit = 0; bit < 8; bit++)
				crc = crc & 1 ? crc >> 1 ^ polynomial : crc >> 1;
			crc_tables[zeros][byte] = crc;
		}
	}
}

uint32_t crc32_continue(uint32_t crc, const void *data, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const unsigned char *bytes = data;
	size_t done = 0;
	uint64_t word;

	pthread_once(&once, fill_crc_tables);
	crc = ~crc;
	for (; size - done >= sizeof word; done += sizeof word) {
		memcpy(&word, bytes + done, sizeof word);
		word = le64toh(word) ^ crc;
		crc = 0;
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++)
			crc ^= crc_tables[7 - i][word >> 8 * i & 0xff];
	}
	for (; done < size; done++)
		crc = crc >> 8 ^ crc_tables[0][(crc ^ bytes[done]) & 0xff];
	return ~crc;
}
