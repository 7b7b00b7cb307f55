#include "pjrt/ahead_of_time.h"

#include "base/companion.h"
#include "base/file.h"
#include "pjrt/cache_key.h"
#include "pjrt/compile_cache.h"
#include "pjrt/executable.h"
#include "pjrt/handlers.h"
#include "pjrt/own_options.h"
#include "pjrt/serialize.h"
#include "program/code_objects.h"
#include "program/target_config.h"
#include "rocm/closure.h"

#include <errno.h>
#include <unistd.h>

/* A name with a slash is not searched for, and the C and C++ libraries must be the real ones. */
static bool needs_stand_in(const struct closure_problem *problem)
{
	if (problem->fault != FAULT_MISSING || strchr(problem->name, '/'))
		return false;
	return !closure_is_language_runtime(problem->name);
}

int ahead_of_time_stand_ins(const rocstrap_context *ctx, const char *plugin, const char *directory,
			    rocstrap_error **err)
{
	string_list names = { 0 };
	struct closure closure;
	const char *inert;
	AUTO_POOL(pool);

	/* With a ROCm that has nothing, all of ROCm's libraries count as missing. Compiling
	 * calls none of them, and real ones would take seconds to load or be of the wrong release.
	 */
	closure_start(&closure, ctx, pool, &(rocstrap_rocm){ 0 });
	if (companion_inert_library(ctx, pool, &inert, err) < 0)
		return -1;
	if (closure_add(&closure, HOST_FS(pool), plugin, err) < 0)
		return -1;
	FOR_EACH(problem, closure.problems)
		if (needs_stand_in(problem))
			list_add_new(pool, &names, problem->name);
	FOR_EACH(name, names)
		if (symlink(inert, path_join(pool, directory, *name)) < 0)
			return error_from_errno(err, errno, "cannot write in %s", directory);
	return pool_check(pool, err);
}

/* The absent GPUs, and how they are shared out. Each number is that of the whole job. */
struct cluster {
	const char *config;
	size_t nodes, ranks, devices;
};

static int share_out(const struct compile_options *options, struct cluster *cluster,
		     rocstrap_error **err)
{
	cluster->devices = placement_device_count(&options->placement);
	cluster->nodes = 1;
	if (own_option_count(options->values, OPTION_NODES, &cluster->nodes, err) < 0)
		return -1;
	cluster->ranks = cluster->nodes;
	if (own_option_count(options->values, OPTION_RANKS, &cluster->ranks, err) < 0)
		return -1;
	if (cluster->ranks % cluster->nodes)
		return error_set(
			err, ARGUMENT,
			"Count the ranks of all nodes together, with as many on each.",
			"the number of ranks, %zu, is no multiple of that of the nodes, %zu",
			cluster->ranks, cluster->nodes);
	if (cluster->devices % cluster->ranks)
		return error_set(
			err, ARGUMENT,
			"Choose numbers of nodes and ranks that divide its devices, or export "
			"the "
			"program for another mesh.",
			"the program runs on %zu device%s, which %zu ranks cannot share evenly",
			cluster->devices, cluster->devices == 1 ? "" : "s", cluster->ranks);
	return 0;
}

static int create_topology(const struct pjrt_api *api, const struct cluster *cluster,
			   void **topology, rocstrap_error **err)
{
	PJRT_ARGS(pjrt_topology_create, args);
	AUTO_VALUES(options);
	AUTO_POOL(pool);
	/* XLA calls a node a partition, and each of its processes a host. */
	const char *sizes =
		pool_printf(pool, "%zux%zux%zu", cluster->nodes, cluster->ranks / cluster->nodes,
			    cluster->devices / cluster->ranks);

	if (pool_check(pool, err) < 0)
		return -1;
	/* Both values must be strings, or the plugin aborts. */
	if (rocstrap_values_set_string(&options, "target_config", cluster->config, err) < 0)
		return -1;
	if (rocstrap_values_set_string(&options, "topology", sizes, err) < 0)
		return -1;
	args->name = "";
	args->options = options.list.items;
	args->option_count = options.list.count;
	if (pjrt_call(api, PJRT_TOPOLOGY_DESCRIPTION_CREATE, args, err) < 0)
		return error_prefix(err, "the plugin does not accept the GPU's description");
	*topology = args->topology;
	return 0;
}

/* What the plugin makes during a compilation. */
struct handles {
	const struct pjrt_api *api;
	void *topology;
	void *executable;
};

static void destroy_handles(struct handles *handles)
{
	pjrt_destroy(handles->api, PJRT_EXECUTABLE_DESTROY, handles->executable);
	pjrt_destroy(handles->api, PJRT_TOPOLOGY_DESCRIPTION_DESTROY, handles->topology);
}

static int ask_to_compile(const struct compilation *compilation, const struct cluster *cluster,
			  struct handles *handles, rocstrap_error **err)
{
	PJRT_ARGS(pjrt_compile, args);
	proto_writer options = { 0 };
	AUTO_POOL(pool);

	if (compile_options_encode(pool, &compilation->options, &options, err) < 0)
		return -1;
	if (create_topology(handles->api, cluster, &handles->topology, err) < 0)
		return -1;
	args->topology = handles->topology;
	args->program = compilation->program;
	args->options = options.items;
	args->options_size = options.count;
	if (pjrt_call(handles->api, PJRT_COMPILE, args, err) < 0)
		return -1;
	handles->executable = args->executable;
	return 0;
}

static int compile(const struct absent_compilation *job, struct compilation *compilation,
		   const struct cluster *cluster, struct pool *pool, struct compiled_file *file,
		   rocstrap_error **err)
{
	const rocstrap_plugin *plugin = job->plugin;
	__attribute__((cleanup(destroy_handles))) struct handles handles = { .api = plugin->api };
	const char *mode = compilation->options.absent_target;
	struct signature *signature = &compilation->signature;
	struct handler_needs needs = { plugin, "rocm", signature };
	struct compiled_code *code;

	if (ask_to_compile(compilation, cluster, &handles, err) < 0)
		return handlers_explain(&needs, err);
	if (compilation_complete_signature(plugin, handles.executable, pool, signature, err) < 0)
		return -1;
	if (serialize_executable(pool, plugin, handles.executable, signature, mode, file, err) < 0)
		return -1;
	file->ranks = cluster->ranks;
	code = &file->codes.items[0];
	code->tells_memory = true;
	code->memory = executable_memory_needed(plugin->api, handles.executable);
	code->gpu_memory = target_config_memory(pool, job->config);
	return kernels_attach(pool, job->object_folder, file, err);
}

/* The key stays empty if the compilation passes the cache by. */
static int find_place(const struct absent_compilation *job, const struct compilation *compilation,
		      struct pool *pool, struct cache_place *place, rocstrap_error **err)
{
	if (compile_cache_open(pool, job->plugin, job->options, &place->cache, err) < 0)
		return -1;
	if (!place->cache.is_on)
		return 0;
	return cache_key_make_absent(job, compilation, &place->key, err);
}

/* NULL if the place is empty, or holds nothing that this build can read. */
static const void *recall(const struct cache_place *place, struct pool *pool, size_t *size)
{
	struct compiled_file file;
	const void *entry;

	if (!*place->key.digits)
		return NULL;
	entry = cache_get(&place->cache, pool, &place->key, size);
	if (!entry || compiled_file_parse(pool, entry, *size, &file, NULL) < 0)
		return NULL;
	return entry;
}

static int save(const struct compiled_file *file, const struct cache_place *place,
		const char *output, rocstrap_error **err)
{
	void *data;
	size_t size;
	int result;

	if (compiled_file_write(file, &data, &size, err) < 0)
		return -1;
	result = file_replace(output, data, size, false, err);
	if (*place->key.digits && cache_is_writable(&place->cache))
		cache_put(&place->cache, &place->key, data, size);
	free(data);
	return result;
}

int ahead_of_time_compile(const struct absent_compilation *job, const char *output, bool *cached,
			  rocstrap_error **err)
{
	AUTO_POOL(pool);
	AUTO_COMPILATION(compilation);
	const char *mode = target_config_mode(pool, job->config);
	struct handler_needs needs = { job->plugin, "rocm", &compilation.signature };
	struct cluster cluster = { .config = job->config };
	struct cache_place place = { 0 };
	struct compiled_file file;
	const void *entry;
	size_t size;

	*cached = false;
	if (!mode)
		return error_set(err, FORMAT, NULL, "the description is not of an AMD GPU");
	if (compilation_prepare(pool, NULL, job->program, job->size, job->options, &compilation,
				err) < 0)
		return -1;
	compilation.options.absent_target = mode;
	if (share_out(&compilation.options, &cluster, err) < 0)
		return -1;
	if (handlers_provide(&needs, err) < 0)
		return -1;
	if (find_place(job, &compilation, pool, &place, err) < 0)
		return -1;
	entry = recall(&place, pool, &size);
	if (entry) {
		*cached = true;
		return file_replace(output, entry, size, false, err);
	}
	if (compile(job, &compilation, &cluster, pool, &file, err) < 0)
		return -1;
	return save(&file, &place, output, err);
}
