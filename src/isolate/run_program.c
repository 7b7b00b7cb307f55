#include "isolate/run_program.h"

#include "base/file.h"
#include "isolate/plugin_child.h"
#include "isolate/run_ranks.h"
#include "isolate/run_results.h"
#include "pjrt/arrays_upload.h"
#include "pjrt/mixed_gpus.h"
#include "pjrt/own_options.h"
#include "program/safetensors.h"

struct buffers {
	rocstrap_buffer **items;
	size_t count;
};

static int count_replicas(const struct program_run *run, size_t *replicas, rocstrap_error **err)
{
	AUTO_VALUES(options);

	*replicas = run->program.signature.replicas;
	if (!*replicas)
		*replicas = 1;
	if (values_set_from_texts(&options, &run->options, err) < 0)
		return -1;
	return own_option_count(&options, OPTION_REPLICAS, replicas, err);
}

static bool takes_token(const struct signature *signature)
{
	FOR_EACH(parameter, signature->parameters)
		if (parameter->shape.type == ROCSTRAP_TOKEN)
			return true;
	return false;
}

static int bind_inputs(struct pool *pool, const struct program_run *run,
		       const struct signature *signature, size_t replicas, struct binding *binding,
		       rocstrap_error **err)
{
	struct binding_request request = { .arrays = &run->inputs,
					   .signature = signature,
					   .replicas = replicas };

	return binding_make(pool, &request, binding, err);
}

/* Compiling and running take long, so this says at once what would keep the results from their
 * file. */
static int check_output_file(const struct program_run *run, rocstrap_error **err)
{
	const parameter_list *results = &run->program.signature.results;
	AUTO_POOL(pool);

	if (!run->output_file)
		return 0;

	struct safetensors_item *items = pool_alloc(pool, results->count * sizeof *items);
	if (!items)
		return error_no_memory(err);
	for (size_t i = 0; i < results->count; i++) {
		const struct parameter *result = &results->items[i];

		items[i] = (struct safetensors_item){ result->name, &result->shape, i };
	}
	if (safetensors_check_items(items, results->count, err) < 0)
		return -1;
	return file_check_savable(run->output_file, err);
}

int run_program_prepare(rocstrap_context *ctx, struct pool *pool, const char *path,
			const string_list *input_words, struct program_run *run,
			rocstrap_error **err)
{
	const struct signature *signature = &run->program.signature;
	struct binding binding;
	size_t replicas;

	if (program_open(pool, path, &run->program, err) < 0)
		return -1;
	if (run->program.format == PROGRAM_COMPILED && run->options.count)
		return error_set(err, USAGE,
				 "Give --replicas and --option to `rocstrap compile`; choose a GPU "
				 "with ROCR_VISIBLE_DEVICES.",
				 "%s is compiled already, so --replicas, --device and --option "
				 "cannot apply",
				 path);
	if (count_replicas(run, &replicas, err) < 0)
		return -1;
	if (check_output_file(run, err) < 0)
		return -1;
	if (inputs_read(&run->inputs, input_words, err) < 0)
		return -1;
	/* A token usually orders host callbacks. Compiling names those, where a count of the inputs
	 * would mislead. */
	if (signature->known && !takes_token(signature) &&
	    bind_inputs(pool, run, signature, replicas, &binding, err) < 0)
		return -1;
	return mixed_gpus_prepare(ctx, pool, &run->program, &run->options, err);
}

static int make_executable(rocstrap_client *client, int report_fd, const struct program_run *run,
			   rocstrap_executable **executable, rocstrap_error **err)
{
	const struct program *program = &run->program;
	AUTO_VALUES(options);

	if (program->format == PROGRAM_COMPILED) {
		stage_report(report_fd, STAGE_LOADING_PROGRAM, NULL);
		return rocstrap_executable_load(client, program->data, program->size, executable,
						err);
	}
	if (values_set_from_texts(&options, &run->options, err) < 0)
		return -1;
	stage_report(report_fd, STAGE_COMPILING, NULL);
	return rocstrap_compile(client, program->data, program->size, &options, executable, err);
}

static struct buffers make_buffers(struct pool *pool, size_t count)
{
	return (struct buffers){ pool_alloc(pool, count * sizeof(rocstrap_buffer *)), count };
}

static int upload_inputs(const struct delivery *delivery, struct buffers *buffers,
			 rocstrap_error **err)
{
	const rocstrap_executable *executable = delivery->executable;
	const struct placement *placement = &executable->placement;
	struct binding binding;

	/* The parameters of bytecode may be known only now. */
	if (bind_inputs(delivery->pool, delivery->run, &executable->signature,
			placement->all_replicas, &binding, err) < 0)
		return -1;
	/* Other ranks take the inputs of their own replicas. */
	binding.inputs += placement->first_replica * binding.each;
	*buffers = make_buffers(delivery->pool, binding.each * placement->replicas);
	return arrays_upload_bound(executable, &binding, buffers->items, err);
}

/* Only the files whose memory a buffer shares still matter once the inputs are on the device. */
static int check_shared_files(const rocstrap_arrays *inputs, rocstrap_error **err)
{
	FOR_EACH(memory, inputs->memory)
		if (mapping_is_shared(*memory) && mapping_check_unchanged(*memory, err) < 0)
			return -1;
	return 0;
}

static int execute(const struct delivery *delivery, rocstrap_error **err)
{
	const struct program_run *run = delivery->run;
	rocstrap_executable *executable = delivery->executable;
	size_t output_count = executable->output_count * executable->placement.replicas;
	struct buffers outputs = make_buffers(delivery->pool, output_count);
	struct buffers inputs;

	if (upload_inputs(delivery, &inputs, err) < 0)
		return -1;
	if (rocstrap_execute(executable, inputs.items, inputs.count, outputs.items, outputs.count,
			     err) < 0)
		return -1;
	if (check_shared_files(&run->inputs, err) < 0)
		return -1;
	return run_results_deliver(delivery, outputs.items, err);
}

static void warn_if_repeated(const rocstrap_context *ctx, const rocstrap_group *group,
			     const rocstrap_executable *executable)
{
	bool speaks_for_others = rocstrap_group_rank(group) == 0 && rocstrap_group_ranks(group) > 1;

	if (speaks_for_others && placement_device_count(&executable->placement) == 1)
		context_notify(ctx, ROCSTRAP_WARNING,
			       "the program is for one device, so each rank runs all of it; the "
			       "results are those of rank 0");
}

int run_program(const rocstrap_context *ctx, struct pool *pool, rocstrap_client *client,
		int report_fd, struct program_run *run, run_listener listener, void *user,
		rocstrap_error **err)
{
	struct delivery delivery = {
		.ctx = ctx, .pool = pool, .run = run, .listener = listener, .user = user
	};
	rocstrap_group *group = client->membership.group;
	rocstrap_executable *executable;

	if (group && ranks_agree(group, &run->program, &run->options, err) < 0)
		return -1;
	if (make_executable(client, report_fd, run, &executable, err) < 0)
		return error_prefix(err, "%s", run->program.name);
	run->cached = rocstrap_executable_cached(executable);
	run->partitions = rocstrap_executable_partitions(executable);
	if (executable->compiled_again == MISFIT_RANKS)
		context_notify(
			ctx, ROCSTRAP_NOTE,
			"the file was made for other ranks than these, so the program was "
			"compiled again; `rocstrap compile --nodes N --ranks N` avoids that if "
			"the ranks have equal shares of just the GPUs that it needs");
	if (executable->compiled_again == MISFIT_MODE)
		context_notify(ctx, ROCSTRAP_NOTE,
			       "this GPU is in another xnack or ECC mode than the file was made "
			       "for, so the program was compiled again; `rocstrap compile --target "
			       "%s` avoids that",
			       client_mode(client, pool));
	if (group)
		warn_if_repeated(ctx, group, executable);
	stage_report(report_fd, STAGE_RUNNING, NULL);
	delivery.executable = executable;
	return execute(&delivery, err);
}

void run_program_explain(const struct program_run *run, rocstrap_error **err)
{
	if (rocstrap_error_code(*err) != ROCSTRAP_ERROR_CRASHED)
		return;
	/* Touching a mapped file past its new end kills the process. */
	FOR_EACH(memory, run->inputs.memory) {
		rocstrap_error *changed = NULL;

		if (mapping_check_unchanged(*memory, &changed) == 0)
			continue;
		error_store_prefix(&changed, "the run crashed");
		error_clear(err);
		error_move(err, &changed);
		return;
	}
	/* A compiled file does not show whether it uses graphs. */
	if (compiled_file_is_for_gpu(&run->program.file))
		plugin_child_suspect_graphs(
			"If the file was compiled with HIP graphs on, they may be the cause.", err);
}
