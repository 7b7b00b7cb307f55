#include "pjrt/compilation.h"

#include "program/downgrade.h"
#include "program/export.h"
#include "program/hlo.h"
#include "program/module.h"

#define PROGRAM_FORMAT "mlir"

/* The field of XLA's HloModuleProtoWithConfig that holds the module. */
enum {
	WRAPPED_MODULE = 1
};

/* With a byte-order mark, or without: then every other byte of the first letters is zero. UTF-32
 * also passes. */
static bool is_utf16(const unsigned char *data, size_t size)
{
	if (size < 4)
		return false;
	if (memcmp(data, "\xff\xfe", 2) == 0 || memcmp(data, "\xfe\xff", 2) == 0)
		return true;
	return (data[0] && !data[1] && !data[3]) || (!data[0] && !data[2] && data[3]);
}

static int check_bytes(const void *program, size_t size, rocstrap_error **err)
{
	static const char remedy[] =
		"Give StableHLO text or bytecode of up to 2 GiB, with a function @main.";

	if (!size)
		return error_set(err, FORMAT, remedy, "the program is empty");
	if (size > PROGRAM_MAX)
		return error_set(err, FORMAT, remedy, "the program is too large");
	if (is_utf16(program, size))
		return error_set(err, FORMAT,
				 "Save it as UTF-8. Windows PowerShell's > writes UTF-16; `iconv` "
				 "converts it.",
				 "the program is text in UTF-16 or UTF-32, and StableHLO text must "
				 "be UTF-8");
	return 0;
}

/* NULL if memory runs out. */
static const struct pjrt_program *wrap_program(struct pool *pool, const struct module *module,
					       const void *program, size_t size)
{
	struct pjrt_program *block = pool_alloc(pool, PJRT_PADDED_SIZE);

	if (!block)
		return NULL;
	block->head.size = PJRT_PADDED_SIZE;
	block->code = module_without_layouts(pool, module, program, size);
	block->size = size;
	block->format = PROGRAM_FORMAT;
	block->format_length = strlen(PROGRAM_FORMAT);
	return block;
}

/* Fills the signature, and moves *program and *size on to the StableHLO within an export. Without a
 * client, the program is for an absent GPU. */
static int read_program(struct pool *pool, const rocstrap_client *client, const void **program,
			size_t *size, struct signature *signature, rocstrap_error **err)
{
	const char *platform = client ? rocstrap_client_platform(client) : "rocm";
	struct export export;

	if (!export_is(*program, *size)) {
		if (check_bytes(*program, *size, err) < 0)
			return -1;
		signature_from_text(pool, *program, *size, signature);
		return 0;
	}
	if (export_read(pool, *program, *size, &export, err) < 0)
		return -1;
	if (export_choose_platform(&export, platform, err) < 0)
		return -1;
	*signature = export.signature;
	*program = export.module;
	*size = export.module_size;
	return 0;
}

/* A plugin that does not say which StableHLO it reads gets the program as it is. */
static const void *suit_plugin(struct pool *pool, const rocstrap_plugin *plugin,
			       const void *program, size_t *size)
{
	const rocstrap_values *attributes = rocstrap_plugin_attributes(plugin);
	const char *parts = rocstrap_values_get(attributes, "stablehlo_current_version");

	if (!parts)
		return program;
	return downgrade_program(pool, program, size, text_replace(pool, parts, ",", "."));
}

int compilation_prepare(struct pool *pool, const rocstrap_client *client, const void *program,
			size_t size, const rocstrap_values *options, struct compilation *out,
			rocstrap_error **err)
{
	struct placement *placement = &out->options.placement;
	size_t mark = text_mark_size(program, size);
	struct module module;

	*out = (struct compilation){ .options = { .values = options, .client = client } };
	program = (const char *)program + mark;
	size -= mark;
	if (read_program(pool, client, &program, &size, &out->signature, err) < 0)
		return -1;
	if (client)
		program = suit_plugin(&out->scratch, client->plugin, program, &size);
	module_read(&out->scratch, program, size, &module);
	module.partitions = out->signature.partitions;
	if (placement_choose(&out->scratch, client, &module, options, placement, err) < 0)
		return -1;
	out->signature.replicas = placement->all_replicas;
	if (signature_check_obstacle(&out->signature, err) < 0)
		return -1;
	out->options.use_gspmd = placement->partitions > 1 && module_is_for_gspmd(program, size);
	out->program = wrap_program(&out->scratch, &module, program, size);
	if (pool_check(&out->scratch, err) < 0)
		return -1;
	return pool_check(pool, err);
}

void compilation_release(struct compilation *compilation)
{
	pool_release(&compilation->scratch);
}

/* The compiled program's HloModuleProto. It stays empty if the plugin cannot give it. */
static int ask_for_module(const struct pjrt_api *api, void *executable, struct pool *pool,
			  struct proto *module, rocstrap_error **err)
{
	PJRT_ARGS(pjrt_program, program);
	PJRT_ARGS(pjrt_query, args);

	*module = (struct proto){ 0 };
	args->handle = executable;
	args->pointer = program;
	/* The first call gives the size. */
	if (pjrt_call(api, PJRT_EXECUTABLE_OPTIMIZED_PROGRAM, args, NULL) < 0)
		return 0;
	program->code = pool_alloc(pool, program->size);
	if (pool_check(pool, err) < 0)
		return -1;
	if (pjrt_call(api, PJRT_EXECUTABLE_OPTIMIZED_PROGRAM, args, err) < 0)
		return -1;
	*module = (struct proto){ program->code, program->size };
	/* The format "hlo_with_config" wraps the module. */
	if (program->format_length > strlen("hlo"))
		*module = proto_find(*module, WRAPPED_MODULE);
	return 0;
}

int compilation_complete_signature(const rocstrap_plugin *plugin, void *executable,
				   struct pool *pool, struct signature *signature,
				   rocstrap_error **err)
{
	struct signature compiled;
	struct proto module;
	AUTO_POOL(scratch);

	if (ask_for_module(plugin->api, executable, scratch, &module, err) < 0)
		return -1;
	if (plugin->cpu && hlo_check_for_cpu(module, err) < 0)
		return -1;
	signature_from_hlo(pool, module, &compiled);
	if (pool_check(pool, err) < 0)
		return -1;
	if (signature_check_obstacle(&compiled, err) < 0)
		return -1;
	if (signature->partitions > 1 &&
	    signature_read_shardings(pool, module, &compiled, signature, err) < 0)
		return -1;
	signature_complete(signature, &compiled);
	return 0;
}
