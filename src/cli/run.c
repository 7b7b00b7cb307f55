#include "base/file.h"
#include "cli/array_print.h"
#include "cli/commands.h"
#include "cli/isolate.h"
#include "cli/output.h"
#include "cli/program.h"
#include "pjrt/executable.h"

#define INPUT_MAX ((size_t)1 << 40)

struct input {
	const char *path;
	struct array array;
};

struct job {
	struct program *program;
	ARRAY(struct input) inputs;
	const char *directory;
};

static int read_inputs(struct cli *cli, struct job *job, rocstrap_error **err)
{
	string_list values = cli_values(cli, "input"), paths = { 0 };

	/* A comma or blank separates a list, unless it is part of a file's name. */
	FOR_EACH(value, values)
		if (text_matches(*value, "*.npy[, ]*") && !fs_exists(HOST_FS(cli->pool), *value))
			list_extend(cli->pool, &paths, text_split(cli->pool, *value, LIST_SEPARATORS));
		else
			list_add(cli->pool, &paths, *value);
	FOR_EACH(path, paths) {
		struct input input = { .path = *path };
		char *file;
		size_t size;

		if (file_read(cli->pool, *path, INPUT_MAX, &file, &size, err) < 0)
			return -1;
		if (npy_parse(cli->pool, file, size, &input.array, err) < 0)
			return error_prefix(err, "%s", *path);
		ARRAY_ADD(cli->pool, &job->inputs, input);
	}
	return pool_check(cli->pool, err);
}

/* One set of inputs serves every replica; or there is one set for each. */
static int check_inputs(struct job *job, const struct signature *signature, size_t replicas, rocstrap_error **err)
{
	size_t each = signature->parameters.count, count = job->inputs.count;

	if (!signature->known)
		return 0;
	if (count != each && signature_check_count(signature, count, replicas, err) < 0)
		return -1;
	for (size_t i = 0; each && i < count; i++) {
		struct array *array = &job->inputs.items[i].array;
		int wanted = signature->parameters.items[i % each].shape.type;

		if (array->opaque && text_equal(element_type(wanted)->numpy, element_type(array->shape.type)->numpy))
			array->shape.type = wanted;
		if (signature_check_shape(signature, i % each, &array->shape, err) < 0)
			return error_prefix(err, "%s", job->inputs.items[i].path);
	}
	return 0;
}

static int upload_inputs(const struct job *job, rocstrap_executable *executable, rocstrap_buffer **buffers,
			 size_t count, rocstrap_error **err)
{
	for (size_t i = 0; i < count && job->inputs.count; i++) {
		const struct input *input = &job->inputs.items[i % job->inputs.count];
		const rocstrap_shape *shape = &input->array.shape;

		if (rocstrap_buffer_upload(executable->client, executable->devices[i * executable->replicas / count],
					   shape->type, shape->dims, shape->rank, input->array.data, shape->bytes,
					   &buffers[i], err) < 0)
			return error_prefix(err, "%s", input->path);
	}
	return 0;
}

static json_t *output_json_entry(const struct array *array, const char *path, size_t replica)
{
	json_t *dims = json_array();

	for (size_t i = 0; i < array->shape.rank; i++)
		json_array_append_new(dims, json_integer(array->shape.dims[i]));
	return json_pack("{ss so sI so}", "type", rocstrap_type_name(array->shape.type), "shape", dims, "replica",
			 (json_int_t)replica, path ? "path" : "values", path ? json_text(path) : array_json(array));
}

static int deliver(struct cli *cli, const struct job *job, const rocstrap_executable *executable,
		   const rocstrap_buffer *buffer, size_t index, json_t *list, rocstrap_error **err)
{
	const char *path =
		job->directory ? path_join(cli->pool, job->directory, pool_printf(cli->pool, "%zu.npy", index)) : NULL;
	size_t replica = index / executable->output_count, size;
	struct array array;
	char *file;
	AUTO_POOL(pool);

	if (npy_allocate(pool, rocstrap_buffer_shape(buffer), &array, &file, &size, err) < 0 ||
	    rocstrap_buffer_download(buffer, array.data, array.shape.bytes, err) < 0 ||
	    (path && file_replace(path, file, size, false, err) < 0))
		return -1;
	if (cli->json)
		return json_array_append_new(list, output_json_entry(&array, path, replica)) < 0 ? error_no_memory(err)
												 : 0;
	fprintf(cli->out, "%s: %s%s%s", path ? path : pool_printf(pool, "result %zu", index),
		shape_text(pool, &array.shape),
		executable->replicas > 1 ? pool_printf(pool, " from replica %zu", replica) : "",
		path || array.shape.rank ? "\n" : " = ");
	if (!path)
		array_print(&array, cli->out);
	return 0;
}

static int execute(struct cli *cli, rocstrap_client *client, void *data, rocstrap_error **err)
{
	struct job *job = data;
	const struct program *program = job->program;
	json_auto_t *list = json_array();
	rocstrap_buffer **inputs, **outputs;
	rocstrap_executable *executable;
	size_t input_count, output_count;

	isolate_stage(cli, program->compiled ? "loading the program" : "compiling");
	if ((program->compiled
		     ? rocstrap_executable_load(client, program->data, program->size, &executable, err)
		     : rocstrap_compile(client, program->data, program->size, &program->options, &executable, err)) < 0)
		return error_prefix(err, "%s", cli->operands.items[0]);
	if (executable->compiled_again)
		context_notify(cli->ctx, ROCSTRAP_NOTE,
			       "this GPU is in another xnack or ECC mode than the file was made for, so the program "
			       "was compiled again; `rocstrap compile --target-config` avoids that");
	if (check_inputs(job, &executable->signature, executable->replicas, err) < 0)
		return -1;
	input_count = (executable->signature.known ? executable->signature.parameters.count : job->inputs.count) *
		      executable->replicas;
	output_count = executable->output_count * executable->replicas;
	inputs = pool_alloc(cli->pool, input_count * sizeof(void *));
	outputs = pool_alloc(cli->pool, output_count * sizeof(void *));
	if (!inputs || !outputs)
		return error_no_memory(err);
	isolate_stage(cli, "running the program");
	if ((job->directory && directory_make(job->directory, err) < 0) ||
	    upload_inputs(job, executable, inputs, input_count, err) < 0 ||
	    rocstrap_execute(executable, inputs, input_count, outputs, output_count, err) < 0)
		return -1;
	for (size_t i = 0; i < output_count; i++)
		if (deliver(cli, job, executable, outputs[i], i, list, err) < 0)
			return -1;
	return cli->json ? output_json(cli,
				       json_pack("{so sO}", "platform", json_text(client->platform), "outputs", list),
				       err)
			 : 0;
}

static int run(struct cli *cli, rocstrap_error **err)
{
	AUTO_PROGRAM(program);
	struct job job = { .program = &program, .directory = cli_flag(cli, "output-dir") };

	if (program_read(cli, &program, err) < 0 || read_inputs(cli, &job, err) < 0 ||
	    check_inputs(&job, &program.signature, program.signature.replicas, err) < 0)
		return -1;
	return isolate_with_client(cli, execute, &job, err);
}

static const struct flag flags[] = {
	{ "input", "X.npy", "The next input; may be repeated, or followed by more .npy files", 'i', "*.npy" },
	{ "output-dir", "DIR", "Write the results as DIR/0.npy, DIR/1.npy... instead of printing them", 'o', NULL },
	{ "device", "N", "Run on the Nth device, counting from 0", 0, NULL },
	{ 0 },
};

const struct command run_command = {
	.operands = "FILE",
	.details = "FILE is StableHLO text or bytecode with a function @main, or what `rocstrap compile` wrote.\n"
		   "With several replicas, give the inputs once for all, or once for each in turn; the results are "
		   "numbered on.",
	.flags = { flags, compile_option_flags, rocm_flags, plugin_flags, json_flag },
	.least = 1,
	.most = 1,
	.run = run,
};
