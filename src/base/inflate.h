/* DEFLATE (RFC 1951) and zip's CRC for the library, which cannot link to ISA-L as the helper does.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	/* No stream unpacks to more than this many times its size. */
	INFLATE_RATIO_MAX = 1032
};

/* Unpacks a raw stream. False if it is damaged, or does not give exactly `size` bytes. */
bool inflate_whole(const void *packed, size_t packed_size, void *out, size_t size);
/* Unpacks the start of one, which may be cut short, and says how many bytes that gave. */
size_t inflate_start(const void *packed, size_t packed_size, void *out, size_t room);
/* Continues `crc`, which starts as 0, over more bytes. */
uint32_t crc32_continue(uint32_t crc, const void *data, size_t size);
