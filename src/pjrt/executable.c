#include "pjrt/executable.h"

#include "pjrt/agreement.h"
#include "pjrt/compilation.h"
#include "pjrt/compile_cache.h"
#include "pjrt/division.h"
#include "pjrt/handlers.h"
#include "pjrt/load_file.h"
#include "pjrt/own_options.h"
#include "pjrt/serialize.h"

static int describe_arrays(rocstrap_executable *executable, rocstrap_error **err)
{
	struct signature *signature = &executable->signature;
	bool sharded = executable->placement.partitions > 1;

	if (sharded)
		signature->partitions = executable->placement.partitions;
	if (compilation_complete_signature(executable->client->plugin, executable->handle,
					   &executable->pool, signature, err) < 0)
		return -1;
	if (!sharded)
		return 0;
	if (signature->results.count != executable->output_count)
		return error_set(err, PLUGIN, NULL, "the plugin counts %zu results of the %zu",
				 executable->output_count, signature->results.count);
	return divisions_make(signature, &executable->placement, &executable->divisions, err);
}

/* Asks the plugin all that we keep about the loaded executable. */
static int describe(rocstrap_executable *executable, rocstrap_error **err)
{
	const struct pjrt_api *api = executable->client->api;
	struct pjrt_query inner;
	struct pjrt_query outputs;

	if (pjrt_ask(api, PJRT_LOADED_EXECUTABLE_GET_EXECUTABLE, executable->loaded, &inner, err) <
	    0)
		return -1;
	executable->handle = inner.pointer;
	if (pjrt_ask(api, PJRT_EXECUTABLE_NUM_OUTPUTS, executable->handle, &outputs, err) < 0)
		return -1;
	if (outputs.size < executable->signature.tokens)
		return error_set(err, FORMAT, NULL, "the program gives fewer tokens than it takes");
	executable->output_count = outputs.size - executable->signature.tokens;
	if (placement_of_executable(&executable->pool, executable->client, executable->loaded,
				    executable->handle, &executable->placement, err) < 0)
		return -1;
	if (executable_upload_hidden_inputs(executable, err) < 0)
		return -1;
	return describe_arrays(executable, err);
}

static rocstrap_executable *make_executable(rocstrap_client *client)
{
	rocstrap_executable *executable = calloc(1, sizeof *executable);

	if (executable)
		executable->client = client_retain(client);
	return executable;
}

static struct handler_needs needs_of(const rocstrap_executable *executable)
{
	const rocstrap_client *client = executable->client;

	return (struct handler_needs){ client->plugin, client->platform, &executable->signature };
}

/* Completes *executable with the plugin's `loaded`, and moves it to *out. */
static int hand_over(rocstrap_executable **executable, void *loaded, rocstrap_executable **out,
		     rocstrap_error **err)
{
	(*executable)->loaded = loaded;
	if (describe(*executable, err) < 0)
		return -1;
	*out = *executable;
	*executable = NULL;
	return 0;
}

static int ask_to_compile(const rocstrap_client *client, const struct compilation *compilation,
			  void **loaded, rocstrap_error **err)
{
	PJRT_ARGS(pjrt_client_compile, args);
	proto_writer options = { 0 };
	AUTO_POOL(pool);

	if (compile_options_encode(pool, &compilation->options, &options, err) < 0)
		return -1;
	args->client = client->handle;
	args->program = compilation->program;
	args->options = options.items;
	args->options_size = options.count;
	if (pjrt_call(client->api, PJRT_CLIENT_COMPILE, args, err) < 0)
		return error_prefix(err, "cannot compile");
	*loaded = args->loaded;
	return 0;
}

/* Takes the code from the cache, or compiles it and leaves it there. Then it does as hand_over().
 */
static int compile_or_recall(rocstrap_executable **executable, struct compilation *compilation,
			     rocstrap_executable **out, rocstrap_error **err)
{
	struct cache_place place;
	void *loaded;

	if (compile_cache_find(&compilation->scratch, compilation, &place, err) < 0)
		return -1;
	if (compile_cache_load(&place, compilation, &(*executable)->pool,
			       &(*executable)->cached_code, &loaded, err) < 0)
		return -1;
	if (loaded)
		return hand_over(executable, loaded, out, err);
	if (ask_to_compile((*executable)->client, compilation, &loaded, err) < 0)
		return -1;
	if (hand_over(executable, loaded, out, err) < 0)
		return -1;
	compile_cache_save(&place, (*out)->handle);
	return 0;
}

int rocstrap_compile(rocstrap_client *client, const void *program, size_t size,
		     const rocstrap_values *options, rocstrap_executable **out,
		     rocstrap_error **err)
{
	WATCH_MEMORY(err);
	AUTO_EXECUTABLE *executable = make_executable(client);
	AUTO_COMPILATION(compilation);

	*out = NULL;
	if (!executable)
		return error_no_memory(err);
	if (own_option_refuse_absent(options, err) < 0)
		return -1;
	if (compilation_prepare(&executable->pool, client, program, size, options, &compilation,
				err) < 0)
		return -1;
	executable->signature = compilation.signature;

	struct handler_needs needs = needs_of(executable);
	if (handlers_provide(&needs, err) < 0)
		return -1;
	if (compile_or_recall(&executable, &compilation, out, err) < 0)
		return handlers_explain(&needs, err);
	return 0;
}

static int describe_as_file(const rocstrap_executable *executable, struct pool *pool,
			    struct compiled_file *file, rocstrap_error **err)
{
	const rocstrap_plugin *plugin = executable->client->plugin;
	const struct signature *signature = &executable->signature;
	const char *mode = client_mode(executable->client, pool);

	/* PJRT does not promise that what it has loaded can be serialised again. */
	if (executable->cached_code.data)
		return serialize_code(pool, plugin, executable->cached_code, signature, mode, file,
				      err);
	return serialize_executable(pool, plugin, executable->handle, signature, mode, file, err);
}

int rocstrap_executable_serialize(const rocstrap_executable *executable, void **data, size_t *size,
				  rocstrap_error **err)
{
	WATCH_MEMORY(err);
	struct compiled_file file;
	AUTO_POOL(pool);

	*data = NULL;
	if (describe_as_file(executable, pool, &file, err) < 0)
		return -1;
	file.ranks =
		agreement_ranks(executable->client, placement_device_count(&executable->placement));
	return compiled_file_write(&file, data, size, err);
}

static int compile_again(rocstrap_client *client, const struct compiled_file *file,
			 enum misfit misfit, rocstrap_executable **out, rocstrap_error **err)
{
	string_list texts = { 0 };
	AUTO_VALUES(options);
	AUTO_POOL(pool);

	FOR_EACH(text, file->options)
		if (!own_option_is_for_absent(pool_strndup(pool, *text, strcspn(*text, "="))))
			list_add(pool, &texts, *text);
	if (pool_check(pool, err) < 0)
		return -1;
	if (values_set_from_texts(&options, &texts, err) < 0)
		return -1;
	rocstrap_compile(client, file->source.data, file->source.size, &options, out, err);
	if (!*out)
		return -1;
	(*out)->compiled_again = misfit;
	return 0;
}

int rocstrap_executable_load(rocstrap_client *client, const void *data, size_t size,
			     rocstrap_executable **out, rocstrap_error **err)
{
	WATCH_MEMORY(err);
	AUTO_EXECUTABLE *executable = make_executable(client);
	struct compiled_file file;
	enum misfit misfit;
	void *loaded = NULL;

	*out = NULL;
	if (!executable)
		return error_no_memory(err);
	if (compiled_file_parse(&executable->pool, data, size, &file, err) < 0)
		return -1;
	if (serialize_check_fits(&file, client, err) < 0)
		return -1;
	executable->signature = file.signature;

	struct handler_needs needs = needs_of(executable);
	if (handlers_provide(&needs, err) < 0)
		return -1;
	if (load_file(client, &file, &loaded, &misfit, err) < 0)
		return handlers_explain(&needs, err);
	if (misfit)
		return compile_again(client, &file, misfit, out, err);
	return hand_over(&executable, loaded, out, err);
}

int rocstrap_program_load(rocstrap_client *client, const rocstrap_program *program,
			  const rocstrap_values *options, rocstrap_executable **out,
			  rocstrap_error **err)
{
	const struct program *file = &program->program;

	*out = NULL;
	if (file->format != PROGRAM_COMPILED)
		return rocstrap_compile(client, file->data, file->size, options, out, err);
	if (options && rocstrap_values_count(options))
		return error_set(
			err, ARGUMENT, "Give the options when the program is compiled.",
			"the program is compiled already, so the option \"%s\" cannot apply",
			rocstrap_values_name(options, 0));
	return rocstrap_executable_load(client, file->data, file->size, out, err);
}

void rocstrap_executable_free(rocstrap_executable *executable)
{
	if (!executable)
		return;
	FOR_EACH(buffer, executable->hidden_inputs)
		rocstrap_buffer_free(*buffer);
	pjrt_destroy(executable->client->api, PJRT_EXECUTABLE_DESTROY, executable->handle);
	pjrt_destroy(executable->client->api, PJRT_LOADED_EXECUTABLE_DESTROY, executable->loaded);
	divisions_release(executable->divisions);
	rocstrap_client_free(executable->client);
	pool_release(&executable->pool);
	free(executable);
}

void executable_clear(rocstrap_executable **executable)
{
	rocstrap_executable_free(*executable);
	*executable = NULL;
}

int64_t executable_memory_needed(const struct pjrt_api *api, void *handle)
{
	PJRT_ARGS(pjrt_memory_stats, stats);

	stats->executable = handle;
	if (pjrt_call(api, PJRT_EXECUTABLE_GET_COMPILED_MEMORY_STATS, stats, NULL) < 0)
		return -1;
	return stats->arguments + stats->outputs + stats->temporary - stats->aliased;
}

int rocstrap_executable_cached(const rocstrap_executable *executable)
{
	return executable->cached_code.data != NULL;
}

size_t rocstrap_executable_replicas(const rocstrap_executable *executable)
{
	return executable->placement.replicas;
}

int rocstrap_executable_device(const rocstrap_executable *executable, size_t replica)
{
	return rocstrap_executable_shard_device(executable, replica, 0);
}

size_t rocstrap_executable_input_count(const rocstrap_executable *executable)
{
	return executable->signature.parameters.count;
}

const rocstrap_shape *rocstrap_executable_input_shape(const rocstrap_executable *executable,
						      size_t index)
{
	if (index >= executable->signature.parameters.count)
		return NULL;
	return &executable->signature.parameters.items[index].shape;
}

const char *rocstrap_executable_input_name(const rocstrap_executable *executable, size_t index)
{
	if (index >= executable->signature.parameters.count)
		return NULL;
	return executable->signature.parameters.items[index].label;
}

const rocstrap_signature *rocstrap_executable_signature(const rocstrap_executable *executable)
{
	return signature_public(&executable->signature);
}

size_t rocstrap_executable_output_count(const rocstrap_executable *executable)
{
	return executable->output_count;
}
