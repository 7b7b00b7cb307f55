#include "isolate/compile_program.h"

#include "base/draft_set.h"
#include "base/file.h"
#include "isolate/cross_compile.h"
#include "isolate/task.h"
#include "pjrt/compile_cache.h"
#include "pjrt/executable.h"
#include "pjrt/mixed_gpus.h"
#include "program/target_config.h"

enum {
	/* A kernel's name may be longer than a file's can be. */
	KERNEL_NAME_MAX = 200
};

int compile_check_output(const char *path, const char *output, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *real_program = fs_realpath(HOST_FS(pool), path);
	const char *real_output = fs_realpath(HOST_FS(pool), output);

	if (real_program && text_equal(real_program, real_output))
		return error_set(err, USAGE, "Name another file with -o.",
				 "the output would overwrite the program, %s", output);
	return file_check_savable(output, err);
}

/* A malformed option is the user's mistake, which no child need be started for. */
static int check_options(const string_list *options, rocstrap_error **err)
{
	AUTO_VALUES(values);

	return values_set_from_texts(&values, options, err);
}

int compile_prepare(rocstrap_context *ctx, struct pool *pool, const char *path,
		    struct program_compilation *job, rocstrap_error **err)
{
	bool for_here = job->targets.count == 0;

	if (check_options(&job->options, err) < 0)
		return -1;
	if (program_open(pool, path, &job->program, err) < 0)
		return -1;
	if (job->program.format == PROGRAM_COMPILED)
		return error_set(err, FORMAT, "Give its StableHLO.", "%s is compiled already",
				 path);
	if (for_here && mixed_gpus_prepare(ctx, pool, &job->program, &job->options, err) < 0)
		return -1;
	/* This is the only way to get at the code objects: the serialised program compresses them.
	 */
	setenv(KEEP_FILES_VARIABLE, "1", 1);
	return context_scratch(ctx, pool, &job->scratch, err);
}

/* A target goes by its name, unless there are several modes of it. */
static const char *title_of(const struct compiled_target *target, const target_list *targets)
{
	FOR_EACH(other, *targets)
		if (other != target && text_equal(other->name, target->name))
			return target->mode;
	return target->name;
}

/* A name that had to be changed gets a hash of the true one, so that it stays distinct. */
static const char *file_name_of(struct pool *pool, const char *kernel)
{
	const char *name =
		pool_printf(pool, "%.*s", KERNEL_NAME_MAX, text_replace(pool, kernel, "/", "_"));

	if (text_equal(name, kernel))
		return pool_printf(pool, "%s.hsaco", name);
	return pool_printf(pool, "%s.%08x.hsaco", name,
			   (unsigned)text_hash(kernel, strlen(kernel)));
}

static int add_kernels(struct draft_set *files, const struct program_compilation *job,
		       const struct compiled_target *target, rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *folder = job->kernel_folder;

	if (job->targets.count > 1)
		folder = path_join(pool, folder, title_of(target, &job->targets));
	if (directory_make(folder, err) < 0)
		return -1;
	FOR_EACH(kernel, target->kernels) {
		const char *path = path_join(pool, folder, file_name_of(pool, kernel->name));

		if (draft_set_add(files, path, kernel->object, kernel->object_size, err) < 0)
			return -1;
	}
	return 0;
}

static int write_files(const struct program_compilation *job, const void *data, size_t size,
		       rocstrap_error **err)
{
	AUTO_DRAFT_SET(files);

	if (job->kernel_folder)
		FOR_EACH(target, job->targets)
			if (add_kernels(&files, job, target, err) < 0)
				return -1;
	if (draft_set_add(&files, job->output, data, size, err) < 0)
		return -1;
	return draft_set_publish(&files, err);
}

/* Takes over `data`. */
static int save(const struct program_compilation *job, void *data, size_t size,
		rocstrap_error **err)
{
	int result = write_files(job, data, size, err);

	free(data);
	return result;
}

/* -1 for the CPU, which has no description. */
static int64_t gpu_memory_of(const rocstrap_client *client, struct pool *pool)
{
	const char *config;

	if (client_target_config(client, pool, &config, NULL) < 0)
		return -1;
	return target_config_memory(pool, config);
}

int compile_here(struct pool *pool, rocstrap_client *client, int report_fd,
		 struct program_compilation *job, rocstrap_error **err)
{
	const struct program *program = &job->program;
	struct compiled_target target = {
		.name = client_target(client, pool, 0),
		.mode = client_mode(client, pool),
	};
	rocstrap_executable *executable;
	AUTO_VALUES(options);
	void *data;
	size_t size;

	if (values_set_from_texts(&options, &job->options, err) < 0)
		return -1;
	stage_report(report_fd, STAGE_COMPILING, target.name);
	setenv("TMPDIR", job->scratch, 1);
	if (rocstrap_compile(client, program->data, program->size, &options, &executable, err) < 0)
		return error_prefix(err, "%s", program->name);
	target.cached = rocstrap_executable_cached(executable);
	target.devices = placement_device_count(&executable->placement);
	target.gpu_memory = gpu_memory_of(client, pool);
	target.memory = executable_memory_needed(client->api, executable->handle);
	if (kernels_collect(pool, job->scratch, &target.kernels, err) < 0)
		return -1;
	ARRAY_ADD(pool, &job->targets, target);
	if (rocstrap_executable_serialize(executable, &data, &size, err) < 0)
		return -1;
	isolate_restore_output();
	return save(job, data, size, err);
}

int compile_elsewhere(rocstrap_context *ctx, struct pool *pool, struct program_compilation *job,
		      rocstrap_error **err)
{
	struct cross_compilation cross = {
		.name = job->program.name,
		.data = job->program.data,
		.size = job->program.size,
		.options = job->options,
		.scratch = job->scratch,
	};
	struct compiled_file file;
	void *data;
	size_t size;

	if (cross_compile(ctx, pool, &cross, &job->targets, &file, err) < 0)
		return -1;
	if (compiled_file_write(&file, &data, &size, err) < 0)
		return -1;
	return save(job, data, size, err);
}
