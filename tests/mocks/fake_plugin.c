/* A PJRT plugin that does nothing: every program returns one buffer of its first input's shape, and
 * no data moves. It serves for faults, and for measuring our own cost per call.
 *
 * FAKE_PLUGIN  abort, exit, segv or hang: do so while creating the client; old: claim API 0.50;
 *              anything else: fail to create the client, with that message
 * FAKE_PLUGIN_LACKS  an XLA flag to refuse; the platform is then the CPU
 * FAKE_PLUGIN_OPTIONS  a file that gets the client's options
 */
#include "pjrt/abi.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	SLOTS = 138,
	DEVICES = 2
};

struct buffer {
	int type;
	size_t rank;
	int64_t dims[8];
};

static char device_ids[DEVICES], anything;
static void *devices[DEVICES] = { &device_ids[0], &device_ids[1] };

static int fault_is(const char *name)
{
	const char *fault = getenv("FAKE_PLUGIN");

	return fault && strcmp(fault, name) == 0;
}

static void *nothing(void *args)
{
	(void)args;
	return NULL;
}

static void *unimplemented(void *args)
{
	(void)args;
	return "not in the fake plugin";
}

static void *give_text(struct pjrt_query *args, const char *text)
{
	args->pointer = (void *)text;
	args->count = strlen(text);
	return NULL;
}

#define SLOT(name, type, ...) \
	static void *name(void *block) \
	{ \
		struct type *args = block; \
		__VA_ARGS__; \
		return NULL; \
	}

SLOT(error_message, pjrt_query, give_text(args, args->handle))
SLOT(platform_name, pjrt_query, give_text(args, getenv("FAKE_PLUGIN_LACKS") ? "cpu" : "fake"))
SLOT(all_devices, pjrt_query, args->pointer = devices, args->count = DEVICES)
SLOT(first_device, pjrt_query, args->pointer = devices, args->count = 1)
SLOT(same_handle, pjrt_query, args->pointer = args->handle)
SLOT(device_id, pjrt_query, args->integer = (int)((char *)args->handle - device_ids))
SLOT(one_output, pjrt_query, args->size = 1)
SLOT(is_ready, pjrt_query, args->truth = true)
SLOT(buffer_destroy, pjrt_query, free(args->handle))
SLOT(buffer_type, pjrt_query, args->integer = ((struct buffer *)args->handle)->type)
SLOT(buffer_dims, pjrt_query, args->pointer = ((struct buffer *)args->handle)->dims,
     args->count = ((struct buffer *)args->handle)->rank)
SLOT(download, pjrt_download, memset(args->data, 0, args->size))
SLOT(serialize, pjrt_serialize, args->data = "fake", args->size = 4)
SLOT(deserialize, pjrt_deserialize, args->loaded = &anything)

/* Not malloc(), which a test makes fail. */
static struct buffer *new_buffer(void)
{
	return aligned_alloc(16, sizeof(struct buffer));
}

static void *compile(void *block)
{
	struct pjrt_client_compile *args = block;
	char *flag = getenv("FAKE_PLUGIN_LACKS");

	if (flag && memmem(args->options, args->options_size, flag, strlen(flag)))
		return flag;
	args->loaded = &anything;
	return NULL;
}

static void *upload(void *block)
{
	struct pjrt_upload *args = block;
	struct buffer *buffer = new_buffer();

	*buffer = (struct buffer){ .type = args->type, .rank = args->rank };
	for (size_t i = 0; i < args->rank && i < 8; i++)
		buffer->dims[i] = args->dims[i];
	args->buffer = buffer;
	return NULL;
}

static void *execute(void *block)
{
	struct pjrt_execute *args = block;

	args->outputs[0][0] = memcpy(new_buffer(), args->inputs[0][0], sizeof(struct buffer));
	args->events[0] = &anything;
	return NULL;
}

static void save_options(const struct pjrt_client_create *args, const char *path)
{
	FILE *file = fopen(path, "w");

	for (const struct pjrt_value *value = args->options;
	     value < args->options + args->option_count; value++) {
		fprintf(file, "%.*s=", (int)value->name_length, value->name);
		if (value->type == PJRT_VALUE_STRING)
			fprintf(file, "string %.*s\n", (int)value->count, value->string);
		else if (value->type == PJRT_VALUE_FLOAT)
			fprintf(file, "float %g\n", value->real);
		else if (value->type == PJRT_VALUE_BOOL)
			fprintf(file, "bool %d\n", value->truth);
		else if (value->type == PJRT_VALUE_INT)
			fprintf(file, "int %lld\n", (long long)value->integer);
		else
			fprintf(file, "list of %zu\n", value->count);
	}
	fclose(file);
}

static void *create_client(void *block)
{
	struct pjrt_client_create *args = block;

	if (getenv("FAKE_PLUGIN_OPTIONS"))
		save_options(args, getenv("FAKE_PLUGIN_OPTIONS"));
	if (getenv("FAKE_PLUGIN"))
		fputs("I0000 00:00:00.0 1 routine.cc:1] a routine line\n", stderr);
	if (fault_is("abort")) {
		fputs("F0000 00:00:00.0 1 fake.cc:7] Check failed: all is well\n*** Check failure "
		      "stack trace: ***\n   "
		      " @ 0x1234 Frame()\n",
		      stderr);
		abort();
	}
	if (fault_is("exit"))
		exit(0);
	if (fault_is("segv")) {
		signal(SIGSEGV, SIG_DFL);
		raise(SIGSEGV);
	}
	while (fault_is("hang"))
		pause();
	args->client = &anything;
	return getenv("FAKE_PLUGIN");
}

static union {
	struct pjrt_api api;
	char room[sizeof(struct pjrt_api) + SLOTS * sizeof(void *)];
} table;

__attribute__((constructor)) static void fill_table(void)
{
	static void *(*const slots[SLOTS])(void *) = {
		[PJRT_ERROR_MESSAGE] = error_message,
		[PJRT_EVENT_IS_READY] = is_ready,
		[PJRT_CLIENT_CREATE] = create_client,
		[PJRT_CLIENT_PLATFORM_NAME] = platform_name,
		[PJRT_CLIENT_PLATFORM_VERSION] = platform_name,
		[PJRT_CLIENT_DEVICES] = all_devices,
		[PJRT_CLIENT_ADDRESSABLE_DEVICES] = all_devices,
		[PJRT_CLIENT_COMPILE] = compile,
		[PJRT_CLIENT_BUFFER_FROM_HOST_BUFFER] = upload,
		[PJRT_DEVICE_DESCRIPTION_ID] = device_id,
		[PJRT_DEVICE_DESCRIPTION_KIND] = platform_name,
		[PJRT_DEVICE_GET_DESCRIPTION] = same_handle,
		[PJRT_EXECUTABLE_NUM_REPLICAS] = one_output,
		[PJRT_EXECUTABLE_NUM_PARTITIONS] = one_output,
		[PJRT_EXECUTABLE_NUM_OUTPUTS] = one_output,
		[PJRT_EXECUTABLE_OPTIMIZED_PROGRAM] = unimplemented,
		[PJRT_EXECUTABLE_SERIALIZE] = serialize,
		[PJRT_LOADED_EXECUTABLE_GET_EXECUTABLE] = same_handle,
		[PJRT_LOADED_EXECUTABLE_ADDRESSABLE_DEVICES] = first_device,
		[PJRT_LOADED_EXECUTABLE_EXECUTE] = execute,
		[PJRT_EXECUTABLE_DESERIALIZE_AND_LOAD] = deserialize,
		[PJRT_BUFFER_DESTROY] = buffer_destroy,
		[PJRT_BUFFER_ELEMENT_TYPE] = buffer_type,
		[PJRT_BUFFER_DIMENSIONS] = buffer_dims,
		[PJRT_BUFFER_TO_HOST_BUFFER] = download,
	};

	table.api.head.size = sizeof table;
	table.api.minor = fault_is("old") ? 50 : 116;
	for (size_t i = 0; i < SLOTS; i++)
		table.api.slots[i] = slots[i] ? slots[i] : nothing;
}

__attribute__((visibility("default"))) const struct pjrt_api *GetPjrtApi(void)
{
	return &table.api;
}
