/* The parent and its children meet in the scratch directory:
 *
 *   program        the StableHLO
 *   lib/           links to the inert library, under the names of ROCm's libraries
 *   N/config       the description of the Nth target
 *   N/compiled     the child's result, beside the code objects that XLA leaves in N/
 *   N/cached       an empty file, if that result came from the cache
 */
#include "isolate/cross_compile.h"

#include "base/file.h"
#include "gpu/target.h"
#include "isolate/plugin_child.h"
#include "pjrt/ahead_of_time.h"
#include "pjrt/compile_cache.h"
#include "pjrt/messages.h"
#include "pjrt/plugin.h"
#include "pjrt/values.h"
#include "program/program.h"
#include "runtime/runtime.h"

#define PROGRAM_FILE "program"
#define CONFIG_FILE "config"
#define COMPILED_FILE "compiled"
#define CACHED_FILE "cached"

static int read_file_in(struct pool *pool, const char *directory, const char *name, char **data,
			size_t *size, rocstrap_error **err)
{
	return file_read(pool, path_join(pool, directory, name), COMPILED_FILE_MAX, data, size,
			 err);
}

static int write_file_in(struct pool *pool, const char *directory, const char *name,
			 const void *data, size_t size, rocstrap_error **err)
{
	return file_replace(path_join(pool, directory, name), data, size, false, err);
}

static int load_plugin(rocstrap_context *ctx, const struct isolate_child *child,
		       const char *directory, rocstrap_plugin **plugin, rocstrap_error **err)
{
	rocstrap_runtime *runtime;

	if (plugin_child_log_everything(ctx, err) < 0)
		return -1;
	if (rocstrap_runtime_select(ctx, &runtime, err) < 0)
		return -1;
	/* Old plugins still need the real bitcode and linker, which these variables name. */
	if (rocstrap_runtime_apply(runtime, err) < 0)
		return -1;
	/* XLA leaves the code objects in its temporary directory. An entry of the cache holds them
	 * even if this caller has no use for them, since the next may. */
	setenv(KEEP_FILES_VARIABLE, "1", 1);
	setenv("TMPDIR", directory, 1);
	stage_report(child->report_fd, STAGE_LOADING_PLUGIN, NULL);
	return plugin_load_with(runtime, NULL, plugin, err);
}

int cross_compile_in_child(rocstrap_context *ctx, struct pool *pool, struct isolate_child *child,
			   const char *directory, const string_list *options, rocstrap_error **err)
{
	const char *scratch = path_parent(pool, directory);
	AUTO_VALUES(values);
	struct absent_compilation job = { .options = &values, .object_folder = directory };
	rocstrap_plugin *plugin;
	char *program, *config;
	size_t config_size;
	bool cached;

	if (values_set_from_texts(&values, options, err) < 0)
		return -1;
	if (read_file_in(pool, scratch, PROGRAM_FILE, &program, &job.size, err) < 0)
		return -1;
	if (read_file_in(pool, directory, CONFIG_FILE, &config, &config_size, err) < 0)
		return -1;
	if (load_plugin(ctx, child, directory, &plugin, err) < 0)
		return -1;
	job.plugin = plugin;
	job.program = program;
	job.config = config;

	stage_report(child->report_fd, STAGE_COMPILING, NULL);
	if (ahead_of_time_compile(&job, path_join(pool, directory, COMPILED_FILE), &cached, err) <
	    0)
		return -1;
	return cached ? write_file_in(pool, directory, CACHED_FILE, "", 0, err) : 0;
}

static int check_plugin(const rocstrap_runtime *runtime, struct pool *pool,
			const target_list *targets, rocstrap_error **err)
{
	const char *remedy = "Run `rocstrap install --plugin-only --rocm 10`: 134 MB, and no SDK "
			     "or GPU is needed.";

	if (!runtime->plugin)
		return error_set(
			err, NOT_FOUND, remedy,
			"compiling for an absent GPU needs AMD's plugin, and none is installed");
	if (runtime->cpu)
		return error_set(err, NOT_FOUND, remedy,
				 "compiling for an absent GPU needs AMD's plugin, and the CPU "
				 "backend is in use");
	FOR_EACH(target, *targets)
		if (target_refused(target->name, runtime->jax))
			return error_set(err, UNSUPPORTED,
					 target_refusal_remedy(pool, target->name),
					 "this plugin refuses to run on %s, and no other could "
					 "load what it compiles",
					 target->name);
	return 0;
}

/* Fills the scratch directory, and *task with what all the children have in common. */
static int prepare(rocstrap_context *ctx, struct pool *pool, const struct cross_compilation *job,
		   const target_list *targets, struct isolate_task *task, rocstrap_error **err)
{
	const char *library_path = context_variable(ctx, "LD_LIBRARY_PATH");
	const char *libraries = path_join(pool, job->scratch, "lib");
	AUTO_RUNTIME *runtime = NULL;

	if (rocstrap_runtime_select(ctx, &runtime, err) < 0)
		return -1;
	if (check_plugin(runtime, pool, targets, err) < 0)
		return -1;
	if (directory_make(libraries, err) < 0)
		return -1;
	if (ahead_of_time_stand_ins(ctx, runtime->plugin, libraries, err) < 0)
		return -1;
	if (write_file_in(pool, job->scratch, PROGRAM_FILE, job->data, job->size, err) < 0)
		return -1;

	*task = (struct isolate_task){
		.ctx = ctx,
		.subject = "the plugin",
		.quiet = true,
		.progress = job->progress,
		.progress_data = job->progress_data,
	};
	if (isolate_command_line(ctx, pool, "compile-child", &task->argv, err) < 0)
		return -1;
	FOR_EACH(option, job->options)
		list_addf(pool, &task->argv, "--option=%s", *option);
	if (library_path)
		libraries = pool_printf(pool, "%s:%s", libraries, library_path);
	list_addf(pool, &task->variables, "LD_LIBRARY_PATH=%s", libraries);
	return pool_check(pool, err);
}

/* The known ways in which compiling without a GPU fails. With a GPU, these words mean other things.
 */
static const struct known_message obstacles[] = {
	{
		.finding = FINDING_NEEDS_GPU,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("cannot be downcasted", "__cudnn$conv"),
		.meaning = "this plugin cannot compile a convolution without the GPU",
		.remedy = "Add the compile option that `rocstrap compile --option "
			  "xla_gpu_experimental_disable_binary_libraries=true` sets, "
			  "compile on the GPU itself, or use the plugin of JAX 0.11.2.",
	},
	{
		.finding = FINDING_NEEDS_LIBRARY,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("unsupported target", "No supported config"),
		.meaning = "XLA has no matrix kernel of this kind for this target",
		.remedy = PLAIN_PRODUCTS_REMEDY,
	},
	{
		.finding = FINDING_NEEDS_GPU,
		.code = ROCSTRAP_ERROR_UNSUPPORTED,
		.texts = TEXTS("autotun", "Autotun"),
		.meaning = "this plugin wants to autotune, which needs the GPU",
		.remedy = "Use a plugin of JAX 0.9.1 or later, or compile on the GPU itself.",
	},
	{ 0 },
};

static const struct known_message *const convolution_obstacle = &obstacles[0];

static bool has_convolution(const struct cross_compilation *job)
{
	return memmem(job->data, job->size, "convolution", strlen("convolution")) != NULL;
}

/* If *err quotes XLA on one of those obstacles, puts the meaning first and gives the remedy. */
static void suggest_way_forward(const struct cross_compilation *job, rocstrap_error **err)
{
	const char *message = rocstrap_error_message(*err);
	const struct known_message *obstacle = messages_find_in(obstacles, message);

	/* Some plugins crash on a convolution without a word. */
	if (rocstrap_error_code(*err) == ROCSTRAP_ERROR_CRASHED && has_convolution(job))
		obstacle = convolution_obstacle;
	if (!obstacle)
		return;
	error_replace(err, obstacle->code, obstacle->remedy, "%s; %.400s", obstacle->meaning,
		      message);
	error_mark(err, obstacle->finding);
}

static int run_child(const struct isolate_task *common, struct pool *pool,
		     const struct cross_compilation *job, const char *directory,
		     struct compiled_target *target, rocstrap_error **err)
{
	struct isolate_task task = *common;
	struct isolate_outcome outcome;
	int result;

	task.argv = (string_list){ 0 };
	list_extend(pool, &task.argv, common->argv);
	list_add(pool, &task.argv, directory);
	result = isolate_run(&task, pool, &outcome, err);
	target->log = outcome.log;
	if (result < 0) {
		if (outcome.ending == ISOLATE_DIED)
			plugin_child_add_evidence(task.ctx, &outcome, &job->options, err);
		suggest_way_forward(job, err);
		return -1;
	}
	return 0;
}

static int compile_for_target(const struct isolate_task *task, struct pool *pool,
			      const struct cross_compilation *job, const char *directory,
			      struct compiled_target *target, struct compiled_file *file,
			      rocstrap_error **err)
{
	const char *config = target->config;
	char *data;
	size_t size;

	if (directory_make(directory, err) < 0)
		return -1;
	if (write_file_in(pool, directory, CONFIG_FILE, config, strlen(config), err) < 0)
		return -1;
	if (run_child(task, pool, job, directory, target, err) < 0)
		return -1;
	if (read_file_in(pool, directory, COMPILED_FILE, &data, &size, err) < 0)
		return -1;
	if (compiled_file_parse(pool, data, size, file, err) < 0)
		return -1;
	target->devices = compiled_file_devices(file);
	target->memory = file->codes.items[0].memory;
	target->gpu_memory = file->codes.items[0].gpu_memory;
	target->cached = fs_exists(HOST_FS(pool), path_join(pool, directory, CACHED_FILE));
	return kernels_detach(pool, file, &target->kernels, err);
}

/* Only gfx9 has modes. A GPU that turns out to be in another mode compiles the program again. */
static bool has_modes(const target_list *targets)
{
	FOR_EACH(target, *targets)
		if (target_major(target->name) == 9)
			return true;
	return false;
}

int cross_compile(rocstrap_context *ctx, struct pool *pool, const struct cross_compilation *job,
		  target_list *targets, struct compiled_file *file, rocstrap_error **err)
{
	struct isolate_task task;

	if (prepare(ctx, pool, job, targets, &task, err) < 0)
		return -1;
	for (size_t i = 0; i < targets->count; i++) {
		const char *directory = pool_printf(pool, "%s/%zu", job->scratch, i);
		struct compiled_target *target = &targets->items[i];
		struct compiled_file one = { 0 };

		if (compile_for_target(&task, pool, job, directory, target, &one, err) < 0)
			return error_prefix(err, "cannot compile %s for %s", job->name,
					    target->name);
		if (i == 0) {
			*file = one;
			continue;
		}
		FOR_EACH(code, one.codes)
			ARRAY_ADD(pool, &file->codes, *code);
	}
	/* A program for several GPUs may also be started on another number of ranks. */
	if (has_modes(targets) || compiled_file_devices(file) > 1)
		file->source = (struct compiled_code){ .data = job->data, .size = job->size };
	file->options = job->options;
	return pool_check(pool, err);
}
