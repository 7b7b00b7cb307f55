#include "pjrt/cache_key.h"

#include "base/file.h"
#include "pjrt/handler_registry.h"
#include "pjrt/own_options.h"
#include "runtime/runtime.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

/* The variables of XLA and of the compilers and libraries that it asks... */
#define COMPILER_VARIABLES \
	"XLA_*|TF_*|LLVM_*|MLIR_*|TRITON_*|AMDGCN_*|AMD_COMGR_*|ROCM_*|*DEVICE_LIB_PATH=*|" \
	"JAX_ROCM_*|ROCBLAS_*|HIPBLASLT_*|TENSILE_*|MIOPEN_*|HSA_OVERRIDE_*|HSA_XNACK=*|" \
	"NVIDIA_TF32_OVERRIDE=*|DNNL_*|ONEDNN_*|NPROC=*|PJRT_NPROC=*"
/* ...less those that only concern the log and the files that are left. */
#define IDLE_VARIABLES "TF_CPP_*|TF_ROCM_KEEP_XLA_TEMPFILES=*"
/* XLA's flags that write a file, or read one whose contents the key would lack. */
#define FILE_FLAGS "*dump*|*_file|*_file_*|*filename*|*_path|*_dir|*_directory*|*_from|flagfile"
/* The lines of /proc/cpuinfo that say which instructions there are, on x86, Arm and POWER. */
#define PROCESSOR_LINES "vendor_id*|cpu family*|model*|stepping*|flags*|Features*|CPU *|cpu\t*|isa*"

enum {
	PLUGINS_MAX = 64,
	/* The first processor's lines fit in this. Reading all takes long on a large machine. */
	PROCESSOR_TEXT_MAX = 8192,
};

/* For each plugin of this process, what cache_key_watch() has seen. */
static struct watched {
	const struct pjrt_api *_Atomic api;
	_Atomic uint64_t first;
	atomic_bool changed;
} watched[PLUGINS_MAX];

/* NULL if the table is full. */
static struct watched *find_watched(const struct pjrt_api *api)
{
	for (size_t i = 0; i < PLUGINS_MAX; i++) {
		const struct pjrt_api *holder = NULL;

		if (atomic_compare_exchange_strong(&watched[i].api, &holder, api) || holder == api)
			return &watched[i];
	}
	return NULL;
}

void cache_key_watch(const rocstrap_plugin *plugin)
{
	struct watched *entry = find_watched(plugin->api);
	uint64_t first = 0;
	uint64_t now;
	AUTO_POOL(pool);
	const char *flags = compile_options_xla_flags(pool);

	if (!entry)
		return;
	now = text_hash(flags, strlen(flags)) ^ plugin->identity.status.st_ino;
	if (!atomic_compare_exchange_strong(&entry->first, &first, now) && first != now)
		entry->changed = true;
}

static bool is_as_first_seen(const rocstrap_plugin *plugin)
{
	const struct watched *entry = find_watched(plugin->api);

	cache_key_watch(plugin);
	return entry && !entry->changed;
}

static bool uses_files(struct pool *pool, const struct compile_options *options)
{
	string_list names = compile_options_flag_names(pool, options->values);

	FOR_EACH(name, names)
		if (text_matches(*name, FILE_FLAGS))
			return true;
	return false;
}

/* The plugin reads the process's variables, not the context's. */
static void add_variables(struct sha256 *hash, struct pool *pool)
{
	string_list chosen = { 0 };

	for (char **entry = environ; entry && *entry; entry++)
		if (text_matches(*entry, COMPILER_VARIABLES) &&
		    !text_matches(*entry, IDLE_VARIABLES))
			list_add(pool, &chosen, *entry);
	list_sort(&chosen);
	sha256_add_number(hash, chosen.count);
	FOR_EACH(entry, chosen)
		sha256_add_text(hash, *entry);
	sha256_add_text(hash, compile_options_xla_flags(pool));
}

/* False if the kernel does not say what the processor is. */
static bool add_processor(struct sha256 *hash, struct pool *pool)
{
	AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	char text[PROCESSOR_TEXT_MAX + 1] = "";
	string_list chosen = { 0 };
	string_list lines;
	char *end;

	/* A shorter file fails this, and is whole. */
	file_read_at(fd, text, PROCESSOR_TEXT_MAX, 0);
	end = strstr(text, "\n\n");
	if (!end)
		return false;
	*end = '\0';
	lines = text_split(pool, text, "\n");
	FOR_EACH(line, lines)
		if (text_matches(*line, PROCESSOR_LINES))
			list_add(pool, &chosen, *line);
	sha256_add_text(hash, list_join(pool, &chosen, "\n"));
	return chosen.count > 0;
}

/* The CPU backend splits its loops by this number. */
static int usable_cores(void)
{
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof cores, &cores) < 0)
		return 0;
	return CPU_COUNT(&cores);
}

/* The plugin lists attributes in the order of a hash table, which changes from run to run. */
static void add_values(struct sha256 *hash, struct pool *pool, const rocstrap_values *values)
{
	string_list names = { 0 };

	FOR_EACH(value, values->list)
		list_add(pool, &names, value->name);
	list_sort(&names);
	sha256_add_number(hash, names.count);
	FOR_EACH(name, names) {
		sha256_add_text(hash, *name);
		sha256_add_text(hash, rocstrap_values_get(values, *name));
	}
}

/* XLA chooses its collectives by which devices share a process. The options have only their ids. */
static void add_ranks(struct sha256 *hash, const rocstrap_client *client)
{
	sha256_add_number(hash, client->process_index);
	sha256_add_number(hash, client->all_devices.count);
	FOR_EACH(device, client->all_devices) {
		sha256_add_number(hash, device->id);
		sha256_add_number(hash, device->process);
	}
}

static void add_client(struct sha256 *hash, struct pool *pool, const rocstrap_client *client)
{
	const char *config = NULL;

	sha256_add_text(hash, client->platform);
	sha256_add_text(hash, client->platform_version);
	sha256_add_number(hash, client->device_count);
	for (size_t i = 0; i < client->device_count; i++) {
		sha256_add_text(hash, client->devices[i].kind);
		add_values(hash, pool, &client->devices[i].attributes);
	}
	/* A GPU's description has its xnack and ECC modes. */
	if (text_equal(client->platform, "cpu"))
		sha256_add_number(hash, usable_cores());
	else
		client_target_config(client, pool, &config, NULL);
	sha256_add_text(hash, config);
}

/* Adds what counts with a client and without. Gives 0 if the compilation can have no key, and
 * otherwise 1. */
static int add_compiler(struct sha256 *hash, struct pool *pool, const rocstrap_plugin *plugin,
			const struct compile_options *options, rocstrap_error **err)
{
	struct sha256_text plugin_digest;
	proto_writer encoded = { 0 };

	if (!is_as_first_seen(plugin) || uses_files(pool, options))
		return 0;
	sha256_add_text(hash, rocstrap_version());
	if (!add_processor(hash, pool))
		return 0;
	if (compile_options_encode(pool, options, &encoded, err) < 0)
		return -1;
	if (identity_digest(plugin, &plugin_digest, err) < 0)
		return -1;
	sha256_add_text(hash, plugin_digest.digits);
	sha256_add_text(hash, plugin->identity.surroundings.digits);
	add_variables(hash, pool);
	sha256_add_field(hash, encoded.items, encoded.count);
	return 1;
}

static int finish(struct sha256 *hash, struct pool *pool, struct sha256_text *key,
		  rocstrap_error **err)
{
	if (pool_check(pool, err) < 0)
		return -1;
	*key = sha256_finish(hash);
	return 0;
}

int cache_key_make(const struct compilation *compilation, struct sha256_text *key,
		   rocstrap_error **err)
{
	const rocstrap_client *client = compilation->options.client;
	struct sha256 hash = sha256_start();
	AUTO_POOL(pool);
	int result;

	*key = (struct sha256_text){ { 0 } };
	sha256_add_text(&hash, "a compiled program");
	result = add_compiler(&hash, pool, client->plugin, &compilation->options, err);
	if (result <= 0)
		return result;
	add_client(&hash, pool, client);
	add_ranks(&hash, client);
	sha256_add_field(&hash, compilation->program->code, compilation->program->size);
	return finish(&hash, pool, key, err);
}

int cache_key_make_absent(const struct absent_compilation *job,
			  const struct compilation *compilation, struct sha256_text *key,
			  rocstrap_error **err)
{
	const rocstrap_plugin *plugin = job->plugin;
	struct sha256 hash = sha256_start();
	AUTO_POOL(pool);
	int result;

	*key = (struct sha256_text){ { 0 } };
	sha256_add_text(&hash, "a program for absent GPUs");
	result = add_compiler(&hash, pool, plugin, &compilation->options, err);
	if (result <= 0)
		return result;
	/* The plugin was loaded without ROCm, but old ones use its bitcode and linker. */
	if (plugin->runtime)
		identity_add_rocm(&hash, pool, runtime_rocm(plugin->runtime, pool));
	/* Only the compiler refuses a call that has no handler, since nothing is loaded here. */
	FOR_EACH(call, compilation->signature.custom_calls)
		sha256_add_number(&hash, registry_find(plugin, *call));
	sha256_add_text(&hash, job->config);
	sha256_add_text(&hash, rocstrap_values_get(job->options, own_option_name(OPTION_NODES)));
	sha256_add_text(&hash, rocstrap_values_get(job->options, own_option_name(OPTION_RANKS)));
	/* The entry is a whole file, with the plugin's label and the names from an export. */
	sha256_add_text(&hash, plugin_label(pool, plugin));
	sha256_add_field(&hash, job->program, job->size);
	return finish(&hash, pool, key, err);
}
