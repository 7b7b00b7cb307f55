#include "base/file.h"
#include "base/scratch.h"
#include "cli/client_flags.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/with_client.h"
#include "isolate/compile_program.h"
#include "program/module.h"

enum {
	/* How much of a GPU's memory XLA takes unless it is told otherwise. */
	USUAL_PERCENT = 75
};

struct compile_command_options {
	const char *output;
	string_list targets;
	string_list gfx;
	string_list target_configs;
	long nodes, ranks; /* 0 if not given */
	const char *kernel_folder;
	struct compile_choices compile;
	struct client_choices client;
};

/* -1 for the CPU, whose code we do not see. */
static int64_t code_bytes(const struct compiled_target *target)
{
	int64_t bytes = 0;

	if (!text_after(target->name, "gfx"))
		return -1;
	FOR_EACH(kernel, target->kernels)
		bytes += (int64_t)kernel->code_size;
	return bytes;
}

static bool knows_memory(const struct compiled_target *target)
{
	return target->memory >= 0 && target->gpu_memory > 0;
}

static bool fits(const struct compiled_target *target)
{
	return target->memory <= target->gpu_memory;
}

/* The share of each GPU that the program takes, if knows_memory(). */
static double share_of_gpu(const struct compiled_target *target)
{
	return (double)target->memory / (double)target->gpu_memory;
}

static bool needs_more_than_usual(const struct compiled_target *target)
{
	return share_of_gpu(target) * 100 > USUAL_PERCENT;
}

static const char *verdict(const struct compiled_target *target)
{
	if (!knows_memory(target))
		return NULL;
	if (!fits(target))
		return "no";
	return needs_more_than_usual(target) ? "barely" : "yes";
}

static void warn_of_memory(struct cli *cli, const struct compiled_target *target)
{
	const char *sizes;
	int percent;

	if (!knows_memory(target) || !needs_more_than_usual(target))
		return;
	sizes = pool_printf(cli->pool, "the program needs %s on each %s, which has %s",
			    text_size(cli->pool, target->memory), target->name,
			    text_size(cli->pool, target->gpu_memory));
	if (!fits(target)) {
		context_notify(
			cli->ctx, ROCSTRAP_WARNING,
			"%s; shard it over more GPUs, or use `--target-config` if yours are larger",
			sizes);
		return;
	}
	percent =
		target->memory == target->gpu_memory ? 100 : (int)(share_of_gpu(target) * 100) + 1;
	context_notify(cli->ctx, ROCSTRAP_WARNING,
		       "%s, and XLA takes only %d%% of that; run it with `--client-option "
		       "memory_fraction=%d.%02d` or more",
		       sizes, USUAL_PERCENT, percent / 100, percent % 100);
}

static json_t *target_json(struct pool *pool, const struct compiled_target *target)
{
	json_t *object = json_object();
	string_list kernels = { 0 };

	FOR_EACH(kernel, target->kernels)
		list_add(pool, &kernels, kernel->name);
	list_sort(&kernels);
	json_object_set_new(object, "target", json_text(target->name));
	json_object_set_new(object, "mode", json_text(target->mode));
	json_object_set_new(object, "cached", json_boolean(target->cached));
	json_object_set_new(object, "kernels", json_texts(&kernels));
	json_object_set_new(object, "code_bytes", json_known(code_bytes(target)));
	json_object_set_new(object, "memory_bytes", json_known(target->memory));
	json_object_set_new(object, "devices", json_integer((json_int_t)target->devices));
	json_object_set_new(object, "gpu_memory_bytes", json_known(target->gpu_memory));
	json_object_set_new(object, "fits",
			    knows_memory(target) ? json_boolean(fits(target)) : json_null());
	return object;
}

static json_t *summary_json(struct pool *pool, const struct program_compilation *job,
			    bool autotuned)
{
	json_t *targets = json_array();

	FOR_EACH(target, job->targets)
		json_array_append_new(targets, target_json(pool, target));
	return json_pack("{so sb so}", "output", json_text(job->output), "autotuned", autotuned,
			 "targets", targets);
}

static void print_summary(struct cli *cli, const struct program_compilation *job)
{
	struct pool *pool = cli->pool;
	struct table table = table_new(pool, "TARGET|KERNELS|CODE|DEVICES|MEMORY|OF|FITS");

	FOR_EACH(target, job->targets) {
		int64_t code = code_bytes(target);

		table_add(&table, target->mode);
		table_add(&table,
			  code < 0 ? NULL : pool_printf(pool, "%zu", target->kernels.count));
		table_add(&table, code < 0 ? NULL : text_size(pool, code));
		table_add(&table, pool_printf(pool, "%zu", target->devices));
		table_add(&table, target->memory < 0 ? NULL : text_size(pool, target->memory));
		table_add(&table,
			  target->gpu_memory < 0 ? NULL : text_size(pool, target->gpu_memory));
		table_add(&table, verdict(target));
	}
	table_print(&table, cli->out, "");
	fprintf(cli->out, "Wrote %s\n", job->output);
}

static int finish(struct cli *cli, const struct program_compilation *job, bool autotuned,
		  rocstrap_error **err)
{
	if (!autotuned)
		context_notify(cli->ctx, ROCSTRAP_NOTE,
			       "compiled without the GPU, so it is not autotuned and may run "
			       "slower than if compiled there");
	FOR_EACH(target, job->targets)
		warn_of_memory(cli, target);
	if (cli->json)
		return output_json(cli, summary_json(cli->pool, job, autotuned), err);
	print_summary(cli, job);
	return 0;
}

static int compile_in_child(struct cli *cli, rocstrap_client *client, void *data,
			    rocstrap_error **err)
{
	if (compile_here(cli->pool, client, cli->report_fd, data, err) < 0)
		return -1;
	return finish(cli, data, true, err);
}

static int compile_for_first_device(struct cli *cli, struct program_compilation *job,
				    rocstrap_error **err)
{
	const struct compile_command_options *options = cli->options;
	struct client_job client_job = {
		.work = compile_in_child,
		.data = job,
		.client_options = options->client.options,
		.compile_options = job->options,
	};

	return with_client(cli, &client_job, err);
}

static int compile_for_targets(struct cli *cli, struct program_compilation *job,
			       rocstrap_error **err)
{
	int result = compile_elsewhere(cli->ctx, cli->pool, job, err);

	/* The logs matter most after a failure. */
	FOR_EACH(target, job->targets)
		if (target->log && cli_given(cli, "verbose"))
			fputs(target->log, cli->log);
	if (result < 0)
		return -1;
	return finish(cli, job, false, err);
}

static int read_targets(struct cli *cli, target_list *targets, rocstrap_error **err)
{
	const struct compile_command_options *options = cli->options;
	string_list lists = { 0 };

	list_extend(cli->pool, &lists, options->targets);
	list_extend(cli->pool, &lists, options->gfx);
	return target_list_read(cli->pool, &options->target_configs, &lists, targets, err);
}

static int add_cluster(struct cli *cli, struct program_compilation *job, rocstrap_error **err)
{
	const struct compile_command_options *options = cli->options;

	if (options->nodes)
		list_addf(cli->pool, &job->options, "nodes=%ld", options->nodes);
	if (options->ranks)
		list_addf(cli->pool, &job->options, "ranks=%ld", options->ranks);
	if (!job->targets.count && (options->nodes || options->ranks))
		return error_set(err, USAGE, "Name their target too, as in --target gfx942.",
				 "--nodes and --ranks describe GPUs that are not here");
	return 0;
}

static int run(struct cli *cli, rocstrap_error **err)
{
	const struct compile_command_options *options = cli->options;
	const char *path = cli->operands.items[0];
	struct program_compilation job = {
		.output = options->output,
		.kernel_folder = options->kernel_folder,
		.options = compile_choices_as_options(cli->pool, &options->compile),
	};
	int result;

	if (!job.output)
		return error_set(err, USAGE, "Name it with -o FILE.",
				 "compile needs an output file");
	if (compile_check_output(path, job.output, err) < 0)
		return -1;
	output_make_way(cli, job.output);
	if (read_targets(cli, &job.targets, err) < 0)
		return -1;
	if (add_cluster(cli, &job, err) < 0)
		return -1;
	if (compile_choices_configure(cli->ctx, &options->compile, err) < 0)
		return -1;
	if (compile_prepare(cli->ctx, cli->pool, path, &job, err) < 0)
		return -1;
	if (job.targets.count)
		result = compile_for_targets(cli, &job, err);
	else
		result = compile_for_first_device(cli, &job, err);
	scratch_remove(job.scratch);
	return result;
}

#define TARGET_PATTERN "[gG][fF][xX][0-9]*[0-9a-fA-F,+-]"

static const struct flag flags[] = {
	{ "output", "OUT", "The file to write, which `rocstrap run` accepts",
	  FIELD(struct compile_command_options, output), .letter = 'o' },
	{ "target", "LIST",
	  "Compile for these targets, such as gfx942 or gfx942:xnack+, with no GPU and no SDK",
	  FIELD(struct compile_command_options, targets), .more = TARGET_PATTERN },
	{ "gfx", "LIST", "The same, as `install` spells it",
	  FIELD(struct compile_command_options, gfx), .more = TARGET_PATTERN },
	{ "target-config", "FILE",
	  "The same for a GPU described by `rocstrap devices --save-target`",
	  FIELD(struct compile_command_options, target_configs) },
	{ "nodes", "N", "With a target: the GPUs of a sharded program are in N nodes (default: 1)",
	  FIELD(struct compile_command_options, nodes), .least = 1, .most = DEVICES_MAX },
	{ "ranks", "N", "With a target: N processes in all will run it (default: one on each node)",
	  FIELD(struct compile_command_options, ranks), .least = 1, .most = DEVICES_MAX },
	{ "dump-kernels", "DIR",
	  "Write each kernel's code object as DIR/NAME.hsaco; with several targets, in DIR/TARGET",
	  FIELD(struct compile_command_options, kernel_folder) },
	{ GROUP(struct compile_command_options, compile, compile_flags) },
	{ INCLUDE(rocm_flags) },
	{ GROUP(struct compile_command_options, client, client_flags) },
	{ 0 },
};

const struct command compile_command = {
	.operands = "FILE -o OUT",
	.details = "Without a target, compiles for the first device here. The result runs only "
		   "with the same plugin.",
	.flags = { flags, json_flag },
	.options_size = sizeof(struct compile_command_options),
	.least = 1,
	.most = 1,
	.run = run,
};
