#include "cli/isolate.h"

#include "base/report.h"
#include "cli/findings.h"
#include "pjrt/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int cli_named_values(const struct cli *cli, const char *flag, rocstrap_values *values, rocstrap_error **err)
{
	string_list assignments = cli_values(cli, flag);

	FOR_EACH(assignment, assignments)
		if (values_set_from_text(values, *assignment, err) < 0)
			return -1;
	return 0;
}

void isolate_stage(const struct cli *cli, const char *stage)
{
	report_send(cli->report_fd, "stage", stage, NULL);
}

static bool wants_log(const struct cli *cli)
{
	return cli_flag(cli, "verbose") || context_variable(cli->ctx, "AMD_LOG_LEVEL") ||
	       context_variable(cli->ctx, "TF_CPP_VMODULE") || context_variable(cli->ctx, "TF_CPP_MAX_VLOG_LEVEL") ||
	       text_equal(context_variable(cli->ctx, "TF_CPP_MIN_LOG_LEVEL"), "0");
}

int isolate_take_streams(struct cli *cli, int log_fd, rocstrap_error **err)
{
	int saved = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);

	if (cli->report_fd == STDOUT_FILENO)
		cli->report_fd = saved;
	else
		cli->out = fdopen(saved, "w");
	if (saved < 0 || !cli->out || dup2(log_fd, STDOUT_FILENO) < 0 || dup2(log_fd, STDERR_FILENO) < 0)
		return error_from_errno(err, errno, "cannot redirect the plugin's output");
	/* We report the abort, and a core file of this size helps nobody. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	/* The log is kept out of sight, and its routine lines often hold the cause. */
	return context_variable(cli->ctx, "TF_CPP_MIN_LOG_LEVEL")
		       ? 0
		       : rocstrap_context_setenv(cli->ctx, "TF_CPP_MIN_LOG_LEVEL", "0", err);
}

/* Nothing is released: the process ends, and a plugin's teardown is slow and may crash. */
static int work_in_child(struct cli *cli, isolated_work work, void *data, rocstrap_error **err)
{
	rocstrap_runtime *runtime;
	rocstrap_plugin *plugin;
	rocstrap_client *client;
	AUTO_VALUES(options);

	if (cli_named_values(cli, "client-option", &options, err) < 0 ||
	    rocstrap_runtime_select(cli->ctx, &runtime, err) < 0 || runtime_require_plugin(runtime, err) < 0 ||
	    rocstrap_runtime_apply(runtime, err) < 0)
		return -1;
	isolate_stage(cli, "loading");
	if (rocstrap_plugin_load(runtime, &plugin, err) < 0)
		return -1;
	isolate_stage(cli, "creating the client");
	if (rocstrap_client_create(plugin, &options, &client, err) < 0)
		return -1;
	if (text_equal(client->platform, "cpu"))
		context_notify(cli->ctx, ROCSTRAP_NOTE, "using the CPU backend, not a GPU");
	if (work(cli, client, data, err) < 0 || pool_check(cli->pool, err) < 0)
		return -1;
	return fflush(cli->out) != 0 ? error_from_errno(err, errno, "cannot write to standard output") : 0;
}

int isolate_explain_death(struct cli *cli, const struct child *child, const char *stage, rocstrap_error **err)
{
	const char *words = messages_last_words(cli->pool, child_log(child, cli->pool));
	const struct known_message *known = words ? messages_find(words) : NULL;
	bool killed = child->status != -1 && WIFSIGNALED(child->status) && WTERMSIG(child->status) == SIGKILL;

	return error_set(err, CRASHED,
			 known    ? known->remedy
			 : killed ? "It may have run out of memory; check the job's limit."
				  : NULL,
			 "the plugin %s while %s%s%s%s%s", child_ending(child, cli->pool), stage ? stage : "starting",
			 known ? ": " : "", known ? known->meaning : "", words ? "\n  " : "", words ? words : "");
}

void isolate_finish(struct cli *cli, int result, rocstrap_error **err)
{
	if (result < 0)
		report_send_error(cli->report_fd, *err);
	else
		report_send(cli->report_fd, "done", cli->outcome, NULL);
	_exit(0);
}

void isolate_be_the_child(struct cli *cli, int log_fd, isolated_work work, void *data, rocstrap_error **err)
{
	isolate_finish(cli, isolate_take_streams(cli, log_fd, err) < 0 ? -1 : work_in_child(cli, work, data, err), err);
}

int isolate_with_client(struct cli *cli, isolated_work work, void *data, rocstrap_error **err)
{
	struct report_reader reader = { .ctx = cli->ctx };
	AUTO_CHILD(child);

	if (child_fork(&child, err) < 0)
		return -1;
	if (!child.pid) {
		cli->report_fd = child.lines_fd;
		isolate_be_the_child(cli, wants_log(cli) ? STDERR_FILENO : child.log_fd, work, data, err);
	}
	if (report_collect(&child, &reader, cli->pool, err) == 0)
		return 0;
	/* As in `rocstrap run ... | head`. */
	if (child.status != -1 && WIFSIGNALED(child.status) && WTERMSIG(child.status) == SIGPIPE)
		raise(SIGPIPE);
	if (reader.unfinished)
		isolate_explain_death(cli, &child, reader.stage, err);
	/* A mistake in the program or the flags has nothing to do with the machine. */
	if (reader.stage &&
	    !(1 << rocstrap_error_code(*err) & (1 << ROCSTRAP_ERROR_ARGUMENT | 1 << ROCSTRAP_ERROR_FORMAT |
						1 << ROCSTRAP_ERROR_UNSUPPORTED | 1 << ROCSTRAP_ERROR_CONFLICT)))
		findings_explain(cli, !text_matches(reader.stage, "loading|creating the client"), err);
	return -1;
}
