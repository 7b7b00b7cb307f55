/* The formats are in "Clang Offload Bundler", in clang's manual. */
#include "rocm/gpu_bundle.h"

#include "base/inflate.h"
#include "rocm/elf_symbols.h"

#include <dlfcn.h>

#define PLAIN_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define PACKED_MAGIC "CCOB"
#define TARGET_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

enum {
	/* The list of a bundle's entries, which takes about 64 bytes for each target. */
	DIRECTORY_MAX = 16 << 10,
	/* zstd gives nothing until it has a whole block, of up to 128 KiB. */
	START_MAX = 132 << 10,
	ZLIB_HEADER_SIZE = 2,
};

enum method {
	METHOD_ZLIB,
	METHOD_ZSTD,
};

/* Sizes and a hash follow, which differ from version to version. */
struct packed_header {
	char magic[4];
	uint16_t version;
	uint16_t method;
};

static const size_t packed_header_sizes[] = { [1] = 20, [2] = 24, [3] = 32 };

/* Each is followed by its id, such as hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-. */
struct entry {
	uint64_t offset;
	uint64_t size;
	uint64_t id_length;
};

/* Both ZSTD_inBuffer and ZSTD_outBuffer, and what is left to read of a bundle. */
struct buffer {
	const char *data;
	size_t size;
	size_t position;
};

/* The next `size` bytes, or NULL if there are fewer. */
static const char *take(struct buffer *buffer, uint64_t size)
{
	const char *start = buffer->data + buffer->position;

	if (size > buffer->size - buffer->position)
		return NULL;
	buffer->position += size;
	return start;
}

static bool take_into(struct buffer *buffer, void *out, size_t size)
{
	const char *start = take(buffer, size);

	if (start)
		memcpy(out, start, size);
	return start != NULL;
}

/* NULL for the host's entry. */
static const char *target_of_entry(struct pool *pool, const char *id)
{
	const char *target = strstr(id, "gfx");

	return target ? pool_strndup(pool, target, strspn(target, TARGET_CHARACTERS)) : NULL;
}

static string_list plain_targets(struct pool *pool, struct buffer bundle)
{
	const char *magic = take(&bundle, strlen(PLAIN_MAGIC));
	const string_list unknown = { 0 };
	string_list targets = { 0 };
	uint64_t count;

	if (!magic || memcmp(magic, PLAIN_MAGIC, strlen(PLAIN_MAGIC)) != 0)
		return unknown;
	if (!take_into(&bundle, &count, sizeof count))
		return unknown;
	for (uint64_t i = 0; i < count; i++) {
		struct entry entry;
		const char *id;

		if (!take_into(&bundle, &entry, sizeof entry))
			return unknown;
		id = take(&bundle, entry.id_length);
		if (!id || bundle.position > DIRECTORY_MAX)
			return unknown;
		id = pool_strndup(pool, id, entry.id_length);
		/* HIP compiles SPIR-V for whichever GPU it finds. */
		if (strstr(id, "amdgcnspirv"))
			return unknown;
		list_add_new(pool, &targets, target_of_entry(pool, id));
	}
	list_sort(&targets);
	return targets;
}

/* Unpacks what fits, and says how much that was. This library links to libc alone, so it opens
 * zstd's by name. */
static size_t unpack_zstd(struct buffer packed, char *out, size_t room)
{
	void *zstd = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	struct buffer plain = { .data = out, .size = room };
	size_t (*unpack)(void *stream, struct buffer *to, struct buffer *from);
	size_t (*release)(void *stream);
	void *(*create)(void);
	void *stream;

	if (!zstd)
		return 0;
	*(void **)&create = dlsym(zstd, "ZSTD_createDStream");
	*(void **)&unpack = dlsym(zstd, "ZSTD_decompressStream");
	*(void **)&release = dlsym(zstd, "ZSTD_freeDStream");
	stream = create && unpack && release ? create() : NULL;
	if (stream) {
		/* After an error, the position is still 0. */
		unpack(stream, &plain, &packed);
		release(stream);
	}
	dlclose(zstd);
	return plain.position;
}

/* The start of the plain bundle within a packed one; empty if that cannot be had. */
static struct buffer unpack_start(struct pool *pool, const struct packed_header *header,
				  struct buffer packed)
{
	char *out = pool_alloc(pool, DIRECTORY_MAX);
	struct buffer plain = { .data = "" };

	if (!out || !header->version || header->version >= COUNT_OF(packed_header_sizes))
		return plain;
	if (!take(&packed, packed_header_sizes[header->version] - sizeof *header))
		return plain;
	plain.data = out;
	if (header->method == METHOD_ZSTD)
		plain.size = unpack_zstd(packed, out, DIRECTORY_MAX);
	else if (header->method == METHOD_ZLIB && take(&packed, ZLIB_HEADER_SIZE))
		plain.size = inflate_start(packed.data + packed.position,
					   packed.size - packed.position, out, DIRECTORY_MAX);
	return plain;
}

string_list gpu_bundle_targets(struct pool *pool, const void *data, size_t size)
{
	struct buffer bundle = { .data = data, .size = size };
	struct buffer rest = bundle;
	struct packed_header header;

	if (!take_into(&rest, &header, sizeof header))
		return (string_list){ 0 };
	if (memcmp(header.magic, PACKED_MAGIC, sizeof header.magic) == 0)
		bundle = unpack_start(pool, &header, rest);
	return plain_targets(pool, bundle);
}

/* Each source file gives a bundle, and one build gives them all the same targets. */
string_list gpu_targets_in_library(struct pool *pool, const char *path)
{
	size_t size;
	const char *start = elf_section_start(pool, path, ".hip_fatbin", START_MAX, &size);

	return gpu_bundle_targets(pool, start, size);
}
