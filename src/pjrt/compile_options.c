/* The settings follow get_compile_options() in JAX's jax/_src/compiler.py, and jaxlib's
 * CompileOptions(). Of what those set by default, we leave out only what concerns CUDA, logging
 * and JAX's own cache. */
#include "pjrt/compile_options.h"

#include "base/file.h"
#include "pjrt/own_options.h"

/* Field numbers in XLA's compile_options.proto, xla.proto and xla_data.proto. */
enum {
	OPTIONS_BUILD = 3,
	OPTIONS_PROFILE_VERSION = 5,
	OPTIONS_OVERRIDE = 7,
	BUILD_DEVICE_ORDINAL = 1,
	BUILD_DEBUG_OPTIONS = 3,
	BUILD_REPLICAS = 4,
	BUILD_PARTITIONS = 5,
	BUILD_USE_SPMD = 6,
	BUILD_ASSIGNMENT = 9,
	BUILD_INFER_OUTPUT_SHARDINGS = 12,
	BUILD_USE_SHARDY = 19,
	BUILD_PROCESS_COUNT = 23,
	BUILD_OPTIMIZATION_LEVEL = 24,
	BUILD_MEMORY_FITTING_LEVEL = 25,
	DEBUG_SKIPPED_PASS = 30,
	ASSIGNMENT_REPLICAS = 1,
	ASSIGNMENT_COMPUTATIONS = 2,
	ASSIGNMENT_DEVICES = 3,
	COMPUTATION_DEVICE_IDS = 1,
	ENTRY_KEY = 1,
	ENTRY_VALUE = 2,
	OVERRIDE_STRING = 1,
	OVERRIDE_BOOL = 2,
	OVERRIDE_INT = 3,
	OVERRIDE_DOUBLE = 4,
};

enum {
	FLAG_FILE_MAX = 1 << 20
};

/* XLA's "unset" is -1: a missing field would read as 0. */
#define UNSET UINT64_MAX

/* Each is turned off, unless the caller's options or XLA_FLAGS name it. */
static const struct default_flag {
	const char *name;
	const char *older_name; /* another flag for the same setting */
	bool cpu;               /* whether it is for the CPU plugin or for AMD's */
	bool list;              /* off is the empty list, not false */
} default_flags[] = {
	/* With these on, max(NaN, 2) is 2. */
	{ .name = "xla_cpu_enable_fast_min_max", .cpu = true },
	{ .name = "xla_gpu_enable_fast_min_max" },
	/* HIP graphs crash or give NaNs on some machines, and AMD advises turning them off. */
	{ .name = "xla_gpu_enable_command_buffer",
	  .older_name = "xla_gpu_graph_level",
	  .list = true },
};

/* These passes give wrong numbers in the CPU plugin. The first mixes up the layouts of the arrays
 * that it folds. The second miscounts a loop whose bound is less than one step from its start.
 * algsimp has faults too, but later passes crash or hang on what it would have removed. */
#define UNSAFE_PASSES "constant_folding,simplify-while-loops"
#define SKIP_FLAG "xla_disable_hlo_passes"

/* Without the GPU, XLA takes the first kernel for a matrix product that needs no more registers
 * than there are. RDNA has no f32 matrix instruction, so the first candidates, which go 256 steps
 * deep, take seconds each to unroll and are then thrown away. This one has the 32 by 32 results
 * that XLA ends up with for large bf16 products. Turning Triton off would be faster still, but then
 * the program would need hipBLASLt, which many a ROCm lacks for these targets. */
#define TILE_FLAG "xla_gpu_override_gemm_autotuner"
#define TILE_FILE_FLAG "xla_gpu_gemm_autotuner_override_file"
#define TILE_TARGETS "gfx11*|gfx120*"
#define TILE "block_m: 32 block_n: 32 block_k: 32 split_k: 1 num_stages: 1 num_warps: 4 num_ctas: 1"

/* XLA's ExecutionOptions.EffortLevel. */
static const struct {
	const char *name;
	unsigned number;
} effort_levels[] = { { "UNKNOWN", 0 }, { "O0", 9 }, { "O1", 19 }, { "O2", 29 }, { "O3", 39 } };

static const char *without_dashes(const char *name)
{
	return name + strspn(name, "-");
}

const char *compile_options_xla_flags(struct pool *pool)
{
	const char *text = getenv("XLA_FLAGS");
	char *contents;
	size_t size;

	if (!text || !*text)
		return "";
	if (text[strspn(text, BLANKS)] == '-')
		return text;
	/* The plugin reports a file that it cannot read. */
	if (file_read(pool, text, FLAG_FILE_MAX, &contents, &size, NULL) < 0)
		return "";
	return contents;
}

static string_list names_in_xla_flags(struct pool *pool)
{
	string_list words = text_split(pool, compile_options_xla_flags(pool), BLANKS);
	string_list names = { 0 };

	FOR_EACH(word, words) {
		const char *name = without_dashes(*word);

		list_add(pool, &names, pool_strndup(pool, name, strcspn(name, "=")));
	}
	return names;
}

string_list compile_options_flag_names(struct pool *pool, const rocstrap_values *values)
{
	string_list names = names_in_xla_flags(pool);

	for (size_t i = 0; values && i < values->list.count; i++)
		list_add(pool, &names, without_dashes(values->list.items[i].name));
	return names;
}

/* Flags go one by one. Debug options would replace all of XLA's defaults. */
static void put_override(struct pool *pool, proto_writer *out, const struct pjrt_value *value,
			 const char *text)
{
	const char *name = without_dashes(value->name);
	proto_writer typed = { 0 };
	proto_writer entry = { 0 };

	if (value->type == PJRT_VALUE_BOOL)
		proto_put_number(pool, &typed, OVERRIDE_BOOL, value->truth);
	else if (value->type == PJRT_VALUE_INT)
		proto_put_number(pool, &typed, OVERRIDE_INT, value->integer);
	else if (value->type == PJRT_VALUE_FLOAT)
		proto_put_double(pool, &typed, OVERRIDE_DOUBLE, value->real);
	else
		proto_put_bytes(pool, &typed, OVERRIDE_STRING, text, strlen(text));
	proto_put_bytes(pool, &entry, ENTRY_KEY, name, strlen(name));
	proto_put_bytes(pool, &entry, ENTRY_VALUE, typed.items, typed.count);
	proto_put_bytes(pool, out, OPTIONS_OVERRIDE, entry.items, entry.count);
}

static bool default_applies(const struct default_flag *flag, bool cpu, const string_list *chosen)
{
	if (flag->cpu != cpu)
		return false;
	return !list_has(chosen, flag->name) && !list_has(chosen, flag->older_name);
}

static void put_defaults(struct pool *pool, bool cpu, const string_list *chosen, proto_writer *out)
{
	for (size_t i = 0; i < COUNT_OF(default_flags); i++) {
		const struct default_flag *flag = &default_flags[i];
		struct pjrt_value off = { .name = flag->name,
					  .type = flag->list ? PJRT_VALUE_STRING
							     : PJRT_VALUE_BOOL };

		if (default_applies(flag, cpu, chosen))
			put_override(pool, out, &off, "");
	}
}

/* The passes that XLA_FLAGS has XLA skip. */
static string_list skipped_in_xla_flags(struct pool *pool)
{
	string_list words = text_split(pool, compile_options_xla_flags(pool), BLANKS);
	string_list skipped = { 0 };

	FOR_EACH(word, words) {
		const char *value = text_after(without_dashes(*word), SKIP_FLAG "=");

		if (value)
			list_extend(pool, &skipped, text_split(pool, value, ",'\""));
	}
	return skipped;
}

/* The flag replaces XLA's whole list, so it must repeat the passes that the user has named. It must
 * also come after any other override of that flag. */
static void put_skipped(struct pool *pool, string_list named, proto_writer *out)
{
	struct pjrt_value flag = { .name = SKIP_FLAG, .type = PJRT_VALUE_STRING };
	string_list all = skipped_in_xla_flags(pool);

	list_extend(pool, &all, named);
	list_add(pool, &all, UNSAFE_PASSES);
	put_override(pool, out, &flag, list_join(pool, &all, ","));
}

static void put_tile(struct pool *pool, const char *absent_target, const string_list *chosen,
		     proto_writer *out)
{
	struct pjrt_value tile = { .name = TILE_FLAG, .type = PJRT_VALUE_STRING };

	if (!absent_target || !text_matches(absent_target, TILE_TARGETS))
		return;
	if (list_has(chosen, TILE_FLAG) || list_has(chosen, TILE_FILE_FLAG))
		return;
	put_override(pool, out, &tile, TILE);
}

static void put_flags(struct pool *pool, const struct compile_options *options, proto_writer *out)
{
	const rocstrap_values *values = options->values;
	bool cpu = options->client && text_equal(options->client->platform, "cpu");
	string_list chosen = names_in_xla_flags(pool);
	string_list skipped = { 0 };

	for (size_t i = 0; values && i < values->list.count; i++) {
		const struct pjrt_value *value = &values->list.items[i];
		const char *text = rocstrap_values_get(values, value->name);

		if (own_option_exists(value->name))
			continue;
		put_override(pool, out, value, text);
		list_add(pool, &chosen, without_dashes(value->name));
		if (text_equal(without_dashes(value->name), SKIP_FLAG))
			skipped = text_split(pool, text, ",");
	}
	put_defaults(pool, cpu, &chosen, out);
	if (cpu)
		put_skipped(pool, skipped, out);
	put_tile(pool, options->absent_target, &chosen, out);
}

/* XLA calls the same partition of all replicas a computation. */
static void put_computation(struct pool *pool, const struct compile_options *options,
			    size_t partition, proto_writer *assignment)
{
	const struct placement *placement = &options->placement;
	proto_writer ids = { 0 };
	proto_writer computation = { 0 };

	for (size_t replica = 0; replica < placement->all_replicas; replica++) {
		int id = placement->ids[replica * placement->partitions + partition];

		proto_put_varint(pool, &ids, id);
	}
	proto_put_bytes(pool, &computation, COMPUTATION_DEVICE_IDS, ids.items, ids.count);
	proto_put_bytes(pool, assignment, ASSIGNMENT_DEVICES, computation.items, computation.count);
}

static void put_assignment(struct pool *pool, const struct compile_options *options,
			   proto_writer *build)
{
	const struct placement *placement = &options->placement;
	proto_writer assignment = { 0 };

	proto_put_number(pool, &assignment, ASSIGNMENT_REPLICAS, placement->all_replicas);
	proto_put_number(pool, &assignment, ASSIGNMENT_COMPUTATIONS, placement->partitions);
	for (size_t partition = 0; partition < placement->partitions; partition++)
		put_computation(pool, options, partition, &assignment);
	proto_put_bytes(pool, build, BUILD_ASSIGNMENT, assignment.items, assignment.count);
}

static int read_effort(const rocstrap_values *values, enum own_option option, const char *usual,
		       unsigned *number, rocstrap_error **err)
{
	const char *name = own_option_name(option);
	const char *level = rocstrap_values_get(values, name);

	if (!level)
		level = usual;
	for (size_t i = 0; i < COUNT_OF(effort_levels); i++) {
		if (strcasecmp(level, effort_levels[i].name) == 0) {
			*number = effort_levels[i].number;
			return 0;
		}
	}
	return error_set(err, ARGUMENT, "Choose O0, O1, O2 or O3.", "the option %s cannot be '%s'",
			 name, level);
}

int compile_options_encode(struct pool *pool, const struct compile_options *options,
			   proto_writer *out, rocstrap_error **err)
{
	proto_writer build = { 0 };
	unsigned optimization;
	unsigned memory_fitting;

	if (read_effort(options->values, OPTION_OPTIMIZATION_LEVEL, "UNKNOWN", &optimization, err) <
	    0)
		return -1;
	if (read_effort(options->values, OPTION_MEMORY_FITTING_LEVEL, "O2", &memory_fitting, err) <
	    0)
		return -1;
	proto_put_number(pool, &build, BUILD_DEVICE_ORDINAL, UNSET);
	proto_put_number(pool, &build, BUILD_REPLICAS, options->placement.all_replicas);
	proto_put_number(pool, &build, BUILD_PARTITIONS, options->placement.partitions);
	proto_put_number(pool, &build, BUILD_USE_SPMD, true);
	/* Otherwise each result that the program leaves open would be gathered on every device. */
	if (options->placement.partitions > 1)
		proto_put_number(pool, &build, BUILD_INFER_OUTPUT_SHARDINGS, true);
	proto_put_number(pool, &build, BUILD_USE_SHARDY, !options->use_gspmd);
	proto_put_number(pool, &build, BUILD_PROCESS_COUNT, 1);
	proto_put_number(pool, &build, BUILD_OPTIMIZATION_LEVEL, optimization);
	proto_put_number(pool, &build, BUILD_MEMORY_FITTING_LEVEL, memory_fitting);
	if (options->client)
		put_assignment(pool, options, &build);
	proto_put_bytes(pool, out, OPTIONS_BUILD, build.items, build.count);
	proto_put_number(pool, out, OPTIONS_PROFILE_VERSION, UNSET);
	put_flags(pool, options, out);
	return pool_check(pool, err);
}

static const char *text_of(struct pool *pool, struct proto bytes)
{
	return bytes.data ? pool_strndup(pool, (const char *)bytes.data, bytes.size) : "";
}

/* The passes that another host has XLA skip in its debug options. */
static string_list skipped_in_debug_options(struct pool *pool, struct proto given)
{
	struct proto debug = proto_find(proto_find(given, OPTIONS_BUILD), BUILD_DEBUG_OPTIONS);
	string_list skipped = { 0 };
	struct proto_field field;

	while (proto_next(&debug, &field))
		if (field.number == DEBUG_SKIPPED_PASS)
			list_add(pool, &skipped, text_of(pool, field.bytes));
	return skipped;
}

int compile_options_add_defaults(struct pool *pool, struct proto given, bool cpu, proto_writer *out,
				 rocstrap_error **err)
{
	string_list chosen = names_in_xla_flags(pool);
	string_list skipped = skipped_in_debug_options(pool, given);
	struct proto_field field;

	for (struct proto rest = given; proto_next(&rest, &field);) {
		if (field.number != OPTIONS_OVERRIDE)
			continue;

		const char *name = text_of(pool, proto_find(field.bytes, ENTRY_KEY));
		struct proto value = proto_find(field.bytes, ENTRY_VALUE);

		list_add(pool, &chosen, name);
		if (text_equal(name, SKIP_FLAG))
			skipped = text_split(
				pool, text_of(pool, proto_find(value, OVERRIDE_STRING)), ",");
	}
	/* Two messages in a row read as one that has the fields of both. */
	put_defaults(pool, cpu, &chosen, out);
	for (size_t i = 0; i < given.size; i++)
		ARRAY_ADD(pool, out, given.data[i]);
	if (cpu)
		put_skipped(pool, skipped, out);
	return pool_check(pool, err);
}
