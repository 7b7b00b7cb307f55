#include "isolate/plugin_child.h"

#include "pjrt/client.h"
#include "pjrt/distributed.h"
#include "pjrt/messages.h"
#include "pjrt/values.h"
#include "runtime/runtime.h"

#define LOG_LEVEL "TF_CPP_MIN_LOG_LEVEL"

int plugin_child_log_everything(rocstrap_context *ctx, rocstrap_error **err)
{
	if (context_variable(ctx, LOG_LEVEL))
		return 0;
	return rocstrap_context_setenv(ctx, LOG_LEVEL, "0", err);
}

int plugin_child_create_client(rocstrap_context *ctx, const struct isolate_child *child,
			       const string_list *options, rocstrap_group *group,
			       rocstrap_client **client, rocstrap_error **err)
{
	rocstrap_runtime *runtime;
	rocstrap_plugin *plugin;
	AUTO_VALUES(values);

	if (plugin_child_log_everything(ctx, err) < 0)
		return -1;
	if (values_set_from_texts(&values, options, err) < 0)
		return -1;
	if (rocstrap_runtime_select(ctx, &runtime, err) < 0)
		return -1;
	if (runtime_require_plugin(runtime, err) < 0)
		return -1;
	if (rocstrap_runtime_apply(runtime, err) < 0)
		return -1;

	stage_report(child->report_fd, STAGE_LOADING_PLUGIN, NULL);
	if (rocstrap_plugin_load(runtime, &plugin, err) < 0)
		return -1;
	stage_report(child->report_fd, STAGE_CREATING_CLIENT, NULL);
	if (group)
		return distributed_create_client(ctx, plugin, &values, group, client, err);
	if (rocstrap_client_create(plugin, &values, client, err) < 0)
		return -1;
	if (text_equal((*client)->platform, "cpu"))
		context_notify(ctx, ROCSTRAP_NOTE, "using the CPU backend, not a GPU");
	return 0;
}

bool plugin_child_log_is_wanted(const rocstrap_context *ctx)
{
	static const char *const switches[] = { "AMD_LOG_LEVEL", "TF_CPP_VMODULE",
						"TF_CPP_MAX_VLOG_LEVEL" };

	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (context_variable(ctx, switches[i]))
			return true;
	return text_equal(context_variable(ctx, LOG_LEVEL), "0");
}

/* Adds the maths libraries' own error lines, and their remedy if the error has none of its own. */
static void add_library_errors(const char *log, rocstrap_error **err)
{
	AUTO_POOL(pool);
	string_list lines = messages_of_libraries(pool, log);

	FOR_EACH(line, lines) {
		const struct known_message *cause = messages_find(*line);
		const char *message = rocstrap_error_message(*err);
		const char *remedy = rocstrap_error_remedy(*err);
		/* XLA passes on only a library's status, and the line tells what lies behind it. */
		bool only_status = error_finding(*err) == FINDING_MATHS_FAILED;

		if (cause && cause->remedy && (only_status || error_has_general_remedy(*err)))
			remedy = cause->remedy;
		if (cause && (only_status || error_finding(*err) == FINDING_NONE))
			error_mark(err, cause->finding);
		/* The line may be quoted already, as the child's last words. */
		if (!strstr(message, *line))
			message = pool_printf(pool, "%s\n  %s", message, *line);
		error_replace(err, rocstrap_error_code(*err), remedy, "%s", message);
	}
}

static bool graphs_asked_for(const rocstrap_context *ctx, const string_list *compile_options)
{
	const char *variable = context_variable(ctx, "XLA_FLAGS");
	string_list flags = { 0 };
	AUTO_POOL(pool);

	if (variable)
		list_add(pool, &flags, variable);
	/* A compile option overrides XLA_FLAGS, so it comes last. */
	if (compile_options)
		list_extend(pool, &flags, *compile_options);
	return messages_graphs_asked_for(list_join(pool, &flags, " "));
}

void plugin_child_suspect_graphs(const char *reason, rocstrap_error **err)
{
	int code = rocstrap_error_code(*err);
	const char *remedy = GRAPHS_OFF_REMEDY;
	AUTO_POOL(pool);

	if (code != ROCSTRAP_ERROR_CRASHED && code != ROCSTRAP_ERROR_PLUGIN)
		return;
	/* A page fault has many causes, and graphs are the quickest to rule out. */
	if (error_finding(*err) == FINDING_GPU_FAULT)
		remedy = pool_printf(pool, "%s Otherwise: %s", remedy, rocstrap_error_remedy(*err));
	else if (!error_has_general_remedy(*err))
		return;
	error_replace(err, code, remedy, "%s\n%s", rocstrap_error_message(*err), reason);
}

void plugin_child_add_evidence(const rocstrap_context *ctx, const struct isolate_outcome *outcome,
			       const string_list *compile_options, rocstrap_error **err)
{
	add_library_errors(outcome->log, err);
	if (stage_works_on_program(outcome->stage) && graphs_asked_for(ctx, compile_options))
		plugin_child_suspect_graphs(
			"HIP graphs were turned on, and they fail on some machines.", err);
}
