#include "program/compiled_file.h"

#include "program/signature_lines.h"

#include <inttypes.h>

#define MAGIC "# rocstrap compiled program\n"
#define VERSION "2"
/* Its signature has no more than the parameters. */
#define FIRST_VERSION "1"
/* A blank line ends the header. */
#define HEADER_END "\n\n"
/* Stands for a target in the line of the part that is the program itself. */
#define SOURCE "source"
#define OBJECT "object"

typedef ARRAY(struct compiled_code) part_list;

static const char *checksum(struct pool *pool, const struct compiled_code *part)
{
	return pool_printf(pool, "%016" PRIx64, text_hash(part->data, part->size));
}

/* What follows the header: the codes, the source if it is kept, and any code objects. */
static part_list list_parts(struct pool *pool, const struct compiled_file *file)
{
	struct compiled_code source = file->source;
	part_list parts = { 0 };

	FOR_EACH(code, file->codes)
		ARRAY_ADD(pool, &parts, *code);
	source.target = SOURCE;
	if (source.size)
		ARRAY_ADD(pool, &parts, source);
	FOR_EACH(object, file->objects) {
		struct compiled_code part = *object;

		part.target = OBJECT;
		ARRAY_ADD(pool, &parts, part);
	}
	return parts;
}

static const char *print_header(struct pool *pool, const struct compiled_file *file,
				const part_list *parts)
{
	string_list lines = { 0 };

	list_add(pool, &lines, MAGIC);
	keyvalue_print(pool, &lines, "version", VERSION);
	keyvalue_print(pool, &lines, "plugin", file->plugin_fingerprint);
	keyvalue_print(pool, &lines, "plugin_label", file->plugin_label);
	signature_print_lines(pool, &file->signature, &lines);
	if (file->ranks > 1)
		list_addf(pool, &lines, "ranks=%zu\n", file->ranks);
	FOR_EACH(option, file->options)
		keyvalue_print(pool, &lines, "option", *option);
	FOR_EACH(code, file->codes)
		keyvalue_print(pool, &lines, "mode", code->mode ? code->mode : code->target);
	FOR_EACH(code, file->codes)
		if (code->tells_memory)
			list_addf(pool, &lines, "memory=%" PRId64 " %" PRId64 "\n", code->memory,
				  code->gpu_memory);
	FOR_EACH(part, *parts)
		list_addf(pool, &lines, "code=%s %zu %s\n", part->target, part->size,
			  checksum(pool, part));
	list_add(pool, &lines, "\n");
	return list_join(pool, &lines, "");
}

int compiled_file_write(const struct compiled_file *file, void **data, size_t *size,
			rocstrap_error **err)
{
	AUTO_POOL(pool);
	part_list parts = list_parts(pool, file);
	const char *header = print_header(pool, file, &parts);
	char *end;

	*data = NULL;
	if (pool_check(pool, err) < 0)
		return -1;
	*size = strlen(header);
	FOR_EACH(part, parts)
		*size += part->size;
	*data = malloc(*size);
	if (!*data)
		return error_no_memory(err);
	end = mempcpy(*data, header, strlen(header));
	FOR_EACH(part, parts)
		end = mempcpy(end, part->data, part->size);
	return 0;
}

bool compiled_file_is(const void *data, size_t size)
{
	return size >= strlen(MAGIC) && memcmp(data, MAGIC, strlen(MAGIC)) == 0;
}

/* The functions that read a part of the file give false if that part is damaged. */

static bool read_signature(struct pool *pool, const keyvalue_list *header,
			   struct signature *signature)
{
	if (text_equal(keyvalue_get(header, "version"), FIRST_VERSION))
		return signature_read_first_lines(pool, header, signature);
	return signature_read_lines(pool, header, signature);
}

/* `line` holds the target, the size and the checksum of the part that starts at `at`. */
static bool read_part(struct pool *pool, const char *line, const char *at, const char *end,
		      struct compiled_code *part)
{
	string_list words = text_split(pool, line, " ");
	uint64_t size;

	if (words.count != 3 || !text_to_u64(words.items[1], 10, &size))
		return false;
	if (size > (size_t)(end - at))
		return false;
	*part = (struct compiled_code){ .target = words.items[0], .data = at, .size = size };
	return text_equal(words.items[2], checksum(pool, part));
}

static bool read_parts(struct pool *pool, const keyvalue_list *header, const char *at,
		       const char *end, struct compiled_file *file)
{
	string_list lines = keyvalue_all(pool, header, "code");
	string_list modes = keyvalue_all(pool, header, "mode");

	FOR_EACH(line, lines) {
		struct compiled_code part;

		if (!read_part(pool, *line, at, end, &part))
			return false;
		at += part.size;
		if (text_equal(part.target, SOURCE))
			file->source = part;
		else if (text_equal(part.target, OBJECT))
			ARRAY_ADD(pool, &file->objects, part);
		else
			ARRAY_ADD(pool, &file->codes, part);
	}
	for (size_t i = 0; i < modes.count && i < file->codes.count; i++)
		file->codes.items[i].mode = modes.items[i];
	return file->codes.count && at == end;
}

static bool read_bytes(const char *word, int64_t *bytes)
{
	uint64_t number;

	*bytes = -1;
	if (text_equal(word, "-1"))
		return true;
	if (!text_to_u64(word, 10, &number) || number > INT64_MAX)
		return false;
	*bytes = (int64_t)number;
	return true;
}

/* There is a line for each code, or for none. */
static bool read_memory(struct pool *pool, const keyvalue_list *header, struct compiled_file *file)
{
	string_list lines = keyvalue_all(pool, header, "memory");

	if (lines.count && lines.count != file->codes.count)
		return false;
	for (size_t i = 0; i < lines.count; i++) {
		string_list words = text_split(pool, lines.items[i], " ");
		struct compiled_code *code = &file->codes.items[i];

		if (words.count != 2 || !read_bytes(words.items[0], &code->memory))
			return false;
		if (!read_bytes(words.items[1], &code->gpu_memory))
			return false;
		code->tells_memory = true;
	}
	return true;
}

static bool read_ranks(const keyvalue_list *header, struct compiled_file *file)
{
	const char *text = keyvalue_get(header, "ranks");
	uint64_t ranks = 1;

	if (text && !text_to_u64(text, 10, &ranks))
		return false;
	file->ranks = ranks;
	return ranks > 0;
}

static bool read_header(struct pool *pool, const char *data, size_t size, keyvalue_list *header,
			const char **body)
{
	const char *end = memmem(data, size, HEADER_END, strlen(HEADER_END));

	if (!end)
		return false;
	*body = end + strlen(HEADER_END);
	return keyvalue_parse(pool, pool_strndup(pool, data, end - data), header, NULL) == 0;
}

static bool read_contents(struct pool *pool, const keyvalue_list *header, const char *body,
			  const char *end, struct compiled_file *file)
{
	file->plugin_fingerprint = keyvalue_get(header, "plugin");
	file->plugin_label = keyvalue_get(header, "plugin_label");
	file->options = keyvalue_all(pool, header, "option");
	if (!file->plugin_fingerprint || !file->plugin_label)
		return false;
	if (!read_signature(pool, header, &file->signature))
		return false;
	if (!read_ranks(header, file))
		return false;
	if (!read_parts(pool, header, body, end, file))
		return false;
	return read_memory(pool, header, file);
}

static int refuse_damaged(const struct pool *pool, rocstrap_error **err)
{
	/* A pool that has run out gives empty texts, which look like damage. */
	if (pool_check(pool, err) < 0)
		return -1;
	return error_set(err, INTEGRITY, "Compile the program again.",
			 "the compiled program is truncated or damaged");
}

int compiled_file_parse(struct pool *pool, const void *data, size_t size,
			struct compiled_file *file, rocstrap_error **err)
{
	const char *body = NULL;
	keyvalue_list header = { 0 };
	const char *version;
	bool header_is_whole;

	*file = (struct compiled_file){ 0 };
	if (!compiled_file_is(data, size))
		return error_set(err, FORMAT, "Make one with `rocstrap compile`.",
				 "this is not a program that rocstrap compiled");
	header_is_whole = read_header(pool, data, size, &header, &body);
	/* A later version may have lines that we cannot read, so it is told apart first. */
	version = keyvalue_get(&header, "version");
	if (version && !text_equal(version, VERSION) && !text_equal(version, FIRST_VERSION))
		return error_set(err, UNSUPPORTED,
				 "Upgrade rocstrap, or compile the program again.",
				 "the compiled program is of format version %s; this rocstrap "
				 "reads versions up to " VERSION,
				 version);
	if (!header_is_whole || !version)
		return refuse_damaged(pool, err);
	if (!read_contents(pool, &header, body, (const char *)data + size, file))
		return refuse_damaged(pool, err);
	return pool_check(pool, err);
}

bool compiled_file_has_target(const struct compiled_file *file, const char *target)
{
	FOR_EACH(code, file->codes)
		if (text_equal(code->target, target))
			return true;
	return false;
}

size_t compiled_file_devices(const struct compiled_file *file)
{
	size_t replicas = file->signature.replicas ? file->signature.replicas : 1;
	size_t partitions = file->signature.partitions ? file->signature.partitions : 1;

	return replicas * partitions;
}

bool compiled_file_is_for_gpu(const struct compiled_file *file)
{
	FOR_EACH(code, file->codes)
		if (text_after(code->target, "gfx"))
			return true;
	return false;
}
