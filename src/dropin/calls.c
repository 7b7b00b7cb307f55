#include "dropin/calls.h"

#include "base/fork_guard.h"
#include "dropin/errors.h"
#include "dropin/padding.h"
#include "pjrt/client.h"
#include "pjrt/client_options.h"
#include "pjrt/compile_options.h"

static const rocstrap_plugin *plugin;

/* Reactant reports an error from here, but aborts on one from creating the client. */
static void *initialize(pjrt_function real, void *args)
{
	AUTO_ERROR *error = NULL;

	if (!plugin->cpu && client_require_gpu(plugin, &error) < 0)
		return errors_from(error);
	return real(args);
}

/* The host's options come last, so that they win over the variables. */
static int create_with_variables(struct pjrt_client_create *args, rocstrap_error **err)
{
	WATCH_MEMORY(err);
	const struct pjrt_value *given = args->options;
	size_t given_count = args->option_count;
	AUTO_VALUES(all);
	int result;

	if (!plugin->cpu && client_options_from_variables(plugin->ctx, &all, err) < 0)
		return -1;
	if (values_merge(&all, given, given_count, err) < 0)
		return -1;
	args->options = all.list.items;
	args->option_count = all.list.count;
	result = pjrt_call(plugin->api, PJRT_CLIENT_CREATE, args, err);
	args->options = given;
	args->option_count = given_count;
	if (result < 0)
		client_explain_no_gpu(plugin, err);
	return result;
}

static void *create_client(pjrt_function real, void *args)
{
	AUTO_ERROR *error = NULL;

	(void)real;
	if (create_with_variables(args, &error) < 0)
		return errors_from(error);
	return NULL;
}

/* Compiles with our defaults for XLA's flags added to the host's options. */
static void *compile(pjrt_function real, void *block)
{
	struct pjrt_client_compile *args = block;
	const struct pjrt_program *program = args->program;
	struct proto given = { args->options, args->options_size };
	AUTO_ERROR *error = NULL;
	proto_writer options = { 0 };
	struct padding padding;
	void *result;
	AUTO_POOL(pool);

	if (compile_options_add_defaults(pool, given, plugin->cpu, &options, &error) < 0)
		return errors_from(error);
	args->program = padding_lend(&padding, program);
	args->options = options.items;
	args->options_size = options.count;
	result = real(args);
	args->program = program;
	args->options = given.data;
	args->options_size = given.size;
	return result;
}

/* Its arguments start as those of a client's compilation do. With no client, it is what starts the
 * plugin's threads. */
static void *compile_for_topology(pjrt_function real, void *args)
{
	AUTO_ERROR *error = NULL;

	if (fork_guard_enter(&error) < 0)
		return errors_from(error);
	return compile(real, args);
}

static void *give_optimized_program(pjrt_function real, void *block)
{
	struct pjrt_query *args = block;
	void *program = args->pointer;
	struct padding padding;
	void *error;

	args->pointer = padding_lend(&padding, program);
	error = real(args);
	padding_return(&padding);
	args->pointer = program;
	return error;
}

static void *execute(pjrt_function real, void *block)
{
	struct pjrt_execute *args = block;
	struct pjrt_execute_options *options = args->options;
	struct padding padding;
	void *error;

	args->options = padding_lend_execute_options(&padding, options);
	error = real(args);
	args->options = options;
	return errors_with_advice(plugin->api, error);
}

/* A program that fails once it has been launched does so through its events. */
static void *give_outcome(pjrt_function real, void *args)
{
	return errors_with_advice(plugin->api, real(args));
}

static void pass_outcome_on(void *error, void *user)
{
	struct pjrt_callback hosts = *(struct pjrt_callback *)user;

	free(user);
	hosts.function(errors_with_advice(plugin->api, error), hosts.user);
}

static void *call_when_ready(pjrt_function real, void *block)
{
	struct pjrt_on_ready *args = block;
	struct pjrt_callback given = args->callback;
	struct pjrt_callback *kept = malloc(sizeof *kept);
	void *error;

	/* Only the advice is lost. */
	if (!kept)
		return real(args);
	*kept = given;
	args->callback = (struct pjrt_callback){ pass_outcome_on, kept };
	error = real(args);
	args->callback = given;
	if (error)
		free(kept);
	return error;
}

static const struct call_rule rules[] = {
	[PJRT_ERROR_DESTROY] = { errors_destroy, AFTER_FORK_WORKS },
	[PJRT_ERROR_MESSAGE] = { errors_message, AFTER_FORK_WORKS },
	[PJRT_ERROR_GET_CODE] = { errors_code, AFTER_FORK_WORKS },
	[PJRT_ERROR_FOR_EACH_PAYLOAD] = { errors_payloads, AFTER_FORK_WORKS },
	[PJRT_PLUGIN_INITIALIZE] = { initialize, AFTER_FORK_WORKS },
	[PJRT_EVENT_ERROR] = { give_outcome, AFTER_FORK_WORKS },
	[PJRT_EVENT_ON_READY] = { call_when_ready, AFTER_FORK_WORKS },
	[PJRT_EXECUTABLE_OPTIMIZED_PROGRAM] = { give_optimized_program, AFTER_FORK_WORKS },

	[PJRT_CLIENT_CREATE] = { create_client, AFTER_FORK_FAILS },
	[PJRT_CLIENT_COMPILE] = { compile, AFTER_FORK_FAILS },
	[PJRT_COMPILE] = { compile_for_topology, AFTER_FORK_FAILS },
	[PJRT_LOADED_EXECUTABLE_EXECUTE] = { execute, AFTER_FORK_FAILS },
	[PJRT_EVENT_AWAIT] = { give_outcome, AFTER_FORK_FAILS },
	[PJRT_EXECUTABLE_DESERIALIZE_AND_LOAD] = { NULL, AFTER_FORK_FAILS },
	[PJRT_CLIENT_LOAD] = { NULL, AFTER_FORK_FAILS },
	[PJRT_CLIENT_BUFFER_FROM_HOST_BUFFER] = { NULL, AFTER_FORK_FAILS },
	[PJRT_CLIENT_CREATE_BUFFERS_FOR_TRANSFER] = { NULL, AFTER_FORK_FAILS },
	[PJRT_CLIENT_CREATE_UNINITIALIZED_BUFFER] = { NULL, AFTER_FORK_FAILS },
	[PJRT_BUFFER_TO_HOST_BUFFER] = { NULL, AFTER_FORK_FAILS },
	[PJRT_BUFFER_COPY_RAW_TO_HOST] = { NULL, AFTER_FORK_FAILS },
	[PJRT_BUFFER_COPY_TO_DEVICE] = { NULL, AFTER_FORK_FAILS },
	[PJRT_BUFFER_COPY_TO_MEMORY] = { NULL, AFTER_FORK_FAILS },

	[PJRT_CLIENT_DESTROY] = { NULL, AFTER_FORK_SKIPPED },
	[PJRT_EVENT_DESTROY] = { NULL, AFTER_FORK_SKIPPED },
	[PJRT_EXECUTABLE_DESTROY] = { NULL, AFTER_FORK_SKIPPED },
	[PJRT_LOADED_EXECUTABLE_DESTROY] = { NULL, AFTER_FORK_SKIPPED },
	[PJRT_LOADED_EXECUTABLE_DELETE] = { NULL, AFTER_FORK_SKIPPED },
	[PJRT_BUFFER_DESTROY] = { NULL, AFTER_FORK_SKIPPED },
	[PJRT_BUFFER_DELETE] = { NULL, AFTER_FORK_SKIPPED },
};

void calls_use(const rocstrap_plugin *loaded)
{
	plugin = loaded;
}

struct call_rule calls_rule(size_t slot)
{
	return slot < COUNT_OF(rules) ? rules[slot] : (struct call_rule){ 0 };
}
