#include "pjrt/compilation.h"

/* Field numbers in XLA's compile_options.proto and xla_data.proto. */
enum {
	OPTIONS_BUILD = 3,
	OPTIONS_OVERRIDE = 7,
	BUILD_DEVICE_ORDINAL = 1,
	BUILD_REPLICAS = 4,
	BUILD_PARTITIONS = 5,
	BUILD_ASSIGNMENT = 9,
	ASSIGNMENT_REPLICAS = 1,
	ASSIGNMENT_COMPUTATIONS = 2,
	ASSIGNMENT_DEVICES = 3,
	OVERRIDE_STRING = 1,
	OVERRIDE_BOOL = 2,
	OVERRIDE_INT = 3,
	OVERRIDE_DOUBLE = 4,
};

enum {
	REPLICAS_MAX = 4096
};

static void put_assignment(struct pool *pool, proto_writer *build, const struct device *devices, size_t replicas)
{
	proto_writer ids = { 0 }, computation = { 0 }, assignment = { 0 };

	for (size_t i = 0; i < replicas; i++)
		proto_put_varint(pool, &ids, devices[i].id);
	proto_put_bytes(pool, &computation, 1, ids.items, ids.count);
	proto_put_number(pool, &assignment, ASSIGNMENT_REPLICAS, replicas);
	proto_put_number(pool, &assignment, ASSIGNMENT_COMPUTATIONS, 1);
	proto_put_bytes(pool, &assignment, ASSIGNMENT_DEVICES, computation.items, computation.count);
	proto_put_bytes(pool, build, BUILD_ASSIGNMENT, assignment.items, assignment.count);
}

/* Flags go one by one. Debug options would replace all of XLA's defaults. */
static void put_override(struct pool *pool, proto_writer *out, const rocstrap_values *options,
			 const struct pjrt_value *value)
{
	const char *text = rocstrap_values_get(options, value->name), *name = value->name + strspn(value->name, "-");
	proto_writer typed = { 0 }, entry = { 0 };

	if (value->type == PJRT_VALUE_BOOL)
		proto_put_number(pool, &typed, OVERRIDE_BOOL, value->truth);
	else if (value->type == PJRT_VALUE_INT)
		proto_put_number(pool, &typed, OVERRIDE_INT, value->integer);
	else if (value->type == PJRT_VALUE_FLOAT)
		proto_put_double(pool, &typed, OVERRIDE_DOUBLE, value->real);
	else
		proto_put_bytes(pool, &typed, OVERRIDE_STRING, text, strlen(text));
	proto_put_bytes(pool, &entry, 1, name, strlen(name));
	proto_put_bytes(pool, &entry, 2, typed.items, typed.count);
	proto_put_bytes(pool, out, OPTIONS_OVERRIDE, entry.items, entry.count);
}

static int get_count(const rocstrap_values *options, const char *name, int least, size_t *count, rocstrap_error **err)
{
	const struct pjrt_value *value = values_find(options, name);

	if (value && (value->type != PJRT_VALUE_INT || value->integer < least || value->integer > REPLICAS_MAX))
		return error_set(err, ARGUMENT, NULL, "the option %s must be a whole number from %d to %d", name, least,
				 REPLICAS_MAX);
	if (value)
		*count = value->integer;
	return 0;
}

static int encode_options(struct pool *pool, const rocstrap_client *client, const rocstrap_values *options,
			  struct compilation *out, rocstrap_error **err)
{
	size_t replicas = out->signature.replicas ? out->signature.replicas : 1, first = 0;
	proto_writer build = { 0 };

	if (get_count(options, "replicas", 1, &replicas, err) < 0 || get_count(options, "device", 0, &first, err) < 0)
		return -1;
	if (client && first + replicas > client->device_count)
		return error_set(
			err, ARGUMENT, "Run `rocstrap devices` to see them, and ask for no more than there are.",
			"cannot run %zu replica%s from device %zu on: the client has %zu device%s", replicas,
			replicas == 1 ? "" : "s", first, client->device_count, client->device_count == 1 ? "" : "s");
	out->signature.replicas = replicas;
	/* -1 is XLA's "unset"; a missing field would read as device 0. */
	proto_put_number(pool, &build, BUILD_DEVICE_ORDINAL, UINT64_MAX);
	proto_put_number(pool, &build, BUILD_REPLICAS, replicas);
	proto_put_number(pool, &build, BUILD_PARTITIONS, 1);
	if (client)
		put_assignment(pool, &build, client->devices + first, replicas);
	proto_put_bytes(pool, &out->options, OPTIONS_BUILD, build.items, build.count);
	for (size_t i = 0; options && i < options->list.count; i++)
		if (!text_matches(options->list.items[i].name, "replicas|device"))
			put_override(pool, &out->options, options, &options->list.items[i]);
	return pool_check(pool, err);
}

int compilation_prepare(struct pool *pool, const rocstrap_client *client, const void *program, size_t size,
			const rocstrap_values *options, struct compilation *out, rocstrap_error **err)
{
	struct pjrt_program *block = pool_alloc(pool, PJRT_PADDED_SIZE);
	size_t mark = text_mark_size(program, size);

	*out = (struct compilation){ .program = block };
	if (!block)
		return error_no_memory(err);
	program = (const char *)program + mark;
	size -= mark;
	if (!size || size > PROGRAM_MAX)
		return error_set(err, FORMAT, "Give StableHLO text or bytecode of up to 2 GiB, with a function @main.",
				 "the program is %s", size ? "too large" : "empty");
	*block = (struct pjrt_program){ { .size = PJRT_PADDED_SIZE }, program, size, "mlir", strlen("mlir") };
	signature_from_text(pool, program, size, &out->signature);
	return encode_options(pool, client, options, out, err);
}

int compilation_complete_signature(const struct pjrt_api *api, void *executable, struct pool *pool,
				   struct signature *signature, rocstrap_error **err)
{
	size_t replicas = signature->replicas;
	PJRT_ARGS(pjrt_program, program);
	PJRT_ARGS(pjrt_query, args);
	struct proto module;
	AUTO_POOL(scratch);

	args->handle = executable;
	args->pointer = program;
	/* The first call gives the size. A plugin that cannot answer leaves the inputs to XLA's own checks. */
	if (signature->known || pjrt_call(api, PJRT_EXECUTABLE_OPTIMIZED_PROGRAM, args, NULL) < 0)
		return 0;
	program->code = pool_alloc(scratch, program->size);
	if (pool_check(scratch, err) < 0 || pjrt_call(api, PJRT_EXECUTABLE_OPTIMIZED_PROGRAM, args, err) < 0)
		return -1;
	module = (struct proto){ program->code, program->size };
	/* The format "hlo_with_config" wraps the module. */
	signature_from_hlo(pool, program->format_length > strlen("hlo") ? proto_find(module, 1) : module, signature);
	signature->replicas = replicas;
	return pool_check(pool, err);
}
