/* old_host PLUGIN STEP...: a PJRT host that knows nothing of rocstrap, and whose structures are
 * shorter than any plugin's of today. It prints what each step finds, and ends at the first error.
 */
#include "pjrt/abi.h"

#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	THREADS = 8,
	TYPE_F32 = 11,
	/* PJRT_ExecuteOptions of API 0.64. */
	OLD_SIZE = 80,
	RESULT = 72,
};

/* A structure that claims its own size and no more. */
#define OLD(type, name, ...) struct type name = { .head.size = sizeof name, __VA_ARGS__ }

/* The maximum of NaN and 2 is where XLA's own defaults go wrong. */
static const char program_text[] = "func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {\n"
				   "  %two = stablehlo.constant dense<2.0> : tensor<4xf32>\n"
				   "  %most = stablehlo.maximum %x, %two : tensor<4xf32>\n"
				   "  %y = stablehlo.add %most, %most : tensor<4xf32>\n"
				   "  return %y : tensor<4xf32>\n"
				   "}\n";
/* A CompileOptionsProto for one replica and one partition. */
static const char compile_options[] = "\x1a\x04\x20\x01\x28\x01";

static const char *path;
static const struct pjrt_api *api;
static void *client;

static void print_error(void *error)
{
	OLD(pjrt_query, message, .handle = error);
	OLD(pjrt_query, code, .handle = error);

	api->slots[PJRT_ERROR_MESSAGE](&message);
	api->slots[PJRT_ERROR_GET_CODE](&code);
	printf("error %d: %.*s\n", code.integer, (int)message.count, (char *)message.pointer);
	api->slots[PJRT_ERROR_DESTROY](&message);
}

static void call(enum pjrt_slot slot, void *args)
{
	void *error = api->slots[slot](args);

	if (error) {
		print_error(error);
		exit(1);
	}
}

static void *ask(enum pjrt_slot slot, void *handle)
{
	OLD(pjrt_query, args, .handle = handle);

	call(slot, &args);
	return args.pointer;
}

/* Closes the library again, as go-xla does when it looks for plugins. */
static void *get_api(void *unused)
{
	void *library = dlopen(path, RTLD_NOW);
	void *(*get)(void) = library ? (void *(*)(void))dlsym(library, "GetPjrtApi") : NULL;
	void *table;

	(void)unused;
	if (!get) {
		puts(dlerror());
		exit(2);
	}
	table = get();
	if (!getenv("OLD_HOST_KEEPS_LIBRARY"))
		dlclose(library);
	return table;
}

static void load_in_threads(void)
{
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, get_api, NULL);
	for (size_t i = 0; i < THREADS; i++) {
		void *table;

		pthread_join(threads[i], &table);
		if (api && table != api)
			puts("the threads got different tables");
		api = table;
	}
}

static void initialize(void)
{
	ask(PJRT_PLUGIN_INITIALIZE, NULL);
}

static void create(void)
{
	OLD(pjrt_value, option, .name = "allocator", .name_length = strlen("allocator"),
	    .type = PJRT_VALUE_STRING, .string = getenv("OLD_HOST_ALLOCATOR"));
	OLD(pjrt_client_create, args, .options = &option);

	/* Old hosts know of no callback that tries a key. */
	args.head.size = offsetof(struct pjrt_client_create, try_get);
	if (option.string) {
		option.count = strlen(option.string);
		args.option_count = 1;
	}
	call(PJRT_CLIENT_CREATE, &args);
	client = args.client;
}

static void count_devices(void)
{
	OLD(pjrt_query, args, .handle = client);

	call(PJRT_CLIENT_ADDRESSABLE_DEVICES, &args);
	printf("%zu devices\n", args.count);
}

static void *compile(void)
{
	OLD(pjrt_program, program, .code = program_text, .size = strlen(program_text),
	    .format = "mlir", .format_length = strlen("mlir"));
	OLD(pjrt_client_compile, args, .client = client, .program = &program,
	    .options = compile_options, .options_size = strlen(compile_options));

	call(PJRT_CLIENT_COMPILE, &args);
	return args.loaded;
}

static void *upload(const float *values, int64_t count)
{
	void **devices = ask(PJRT_CLIENT_ADDRESSABLE_DEVICES, client);
	OLD(pjrt_upload, args, .client = client, .data = values, .type = TYPE_F32, .dims = &count,
	    .rank = 1, .device = devices[0]);

	call(PJRT_CLIENT_BUFFER_FROM_HOST_BUFFER, &args);
	return args.buffer;
}

static void run(void)
{
	float values[] = { 1, 3, NAN, 5.5F };
	size_t options[OLD_SIZE / sizeof(size_t)] = { OLD_SIZE };
	void *input = upload(values, 4);
	void *output = NULL;
	void *done = NULL;
	void **inputs = &input;
	void **outputs = &output;
	OLD(pjrt_execute, args, .loaded = compile(), .options = (void *)options, .inputs = &inputs,
	    .device_count = 1, .input_count = 1, .outputs = &outputs, .events = &done);
	OLD(pjrt_download, download, .data = values, .size = sizeof values);

	call(PJRT_LOADED_EXECUTABLE_EXECUTE, &args);
	download.buffer = output;
	call(PJRT_BUFFER_TO_HOST_BUFFER, &download);
	ask(PJRT_EVENT_AWAIT, download.event);
	printf("%g %g %g %g\n", values[0], values[1], fabsf(values[2]), values[3]);
	ask(PJRT_BUFFER_DESTROY, input);
	ask(PJRT_BUFFER_DESTROY, output);
}

static void destroy(void)
{
	ask(PJRT_CLIENT_DESTROY, client);
	puts("destroyed");
}

/* The child takes the steps that are left, and its status becomes ours. */
static void go_on_in_child(void)
{
	int status;

	if (fork() == 0) {
		alarm(60);
		return;
	}
	wait(&status);
	exit(WIFEXITED(status) ? WEXITSTATUS(status) : 3);
}

static void on_signal(int number)
{
	(void)number;
}

static void check_signal(void)
{
	struct sigaction action;

	sigaction(SIGUSR2, NULL, &action);
	puts(action.sa_handler == on_signal ? "handler kept" : "handler lost");
}

static void note_call(void *error, void *called)
{
	*(bool *)called = !error;
}

/* Calls a function of tests/mocks/strict_plugin.c. What follows each structure is not zero, and
 * must be neither read nor written. */
static bool is_answered(pjrt_function function, size_t slot)
{
	bool takes_nested = slot == PJRT_LOADED_EXECUTABLE_EXECUTE || slot == PJRT_COMPILE ||
			    slot == PJRT_CLIENT_COMPILE ||
			    slot == PJRT_EXECUTABLE_OPTIMIZED_PROGRAM;
	struct {
		size_t words[OLD_SIZE / sizeof(size_t)];
		size_t after;
	} nested = { { OLD_SIZE }, 7 };
	__typeof__(nested) args = nested;
	__typeof__(nested) expected;
	bool called = slot != PJRT_EVENT_ON_READY;

	if (takes_nested)
		args.words[3] = (size_t)&nested;
	if (slot == PJRT_EVENT_ON_READY) {
		args.words[3] = (size_t)note_call;
		args.words[4] = (size_t)&called;
	}
	expected = args;
	memset((char *)&expected + RESULT, 42, OLD_SIZE - RESULT);
	return !function(&args) && called && memcmp(&args, &expected, sizeof args) == 0;
}

static void try_every_function(void)
{
	size_t slots = (api->head.size - sizeof *api) / sizeof *api->slots;
	const struct pjrt_extension *layouts = api->head.extensions;
	size_t answered = 0;

	for (size_t slot = PJRT_PLUGIN_ATTRIBUTES; slot < slots; slot++)
		if (is_answered(api->slots[slot], slot))
			answered++;
	printf("API 0.%d answered %zu of %zu\n", api->minor, answered,
	       slots - PJRT_PLUGIN_ATTRIBUTES);
	puts(is_answered(*(const pjrt_function *)(layouts + 1), 0) ? "extension answered"
								   : "extension refused");
	puts(*(const char *const *)(layouts->next + 1));
}

static void list_extensions(void)
{
	for (const struct pjrt_extension *next = api->head.extensions; next; next = next->next)
		printf("extension %d of %zu bytes\n", next->type, next->size);
}

/* From API 0.107 on, a host may read an error through the functions that it points at. */
static void read_error_by_methods(void)
{
	struct methods {
		size_t size, instance_size;
		void *extensions;
		void (*destroy)(void *error);
		void (*message)(void *error, const char **text, size_t *length);
		int (*code)(void *error);
	};
	OLD(pjrt_query, args);
	const struct methods **error = api->slots[PJRT_PLUGIN_INITIALIZE](&args);
	const char *text;
	size_t length;

	(*error)->message(error, &text, &length);
	printf("error %d: %.*s\n", (*error)->code(error), (int)length, text);
	(*error)->destroy(error);
}

static const struct {
	const char *name;
	void (*take)(void);
} steps[] = {
	{ "initialize", initialize },
	{ "create", create },
	{ "devices", count_devices },
	{ "run", run },
	{ "destroy", destroy },
	{ "fork", go_on_in_child },
	{ "signal", check_signal },
	{ "every", try_every_function },
	{ "extensions", list_extensions },
	{ "methods", read_error_by_methods },
};

static void take_step(const char *name)
{
	for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
		if (strcmp(name, steps[i].name) == 0) {
			steps[i].take();
			return;
		}
	}
	printf("there is no step %s\n", name);
	exit(2);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	signal(SIGUSR2, on_signal);
	path = argv[1];
	load_in_threads();
	for (int i = 2; i < argc; i++)
		take_step(argv[i]);
	return 0;
}
