#include "cli/with_client.h"

#include "doctor/explain.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

struct call {
	struct cli *cli;
	const struct client_job *job;
};

int with_own_streams(struct cli *cli, struct isolate_child *child, rocstrap_error **err)
{
	int output_fd;

	if (isolate_redirect_output(child, &output_fd, err) < 0)
		return -1;
	cli->report_fd = child->report_fd;
	if (output_fd == child->report_fd || cli->out == stderr)
		return 0;
	cli->out = fdopen(output_fd, "w");
	/* EINVAL says that it is not open for writing. */
	if (!cli->out)
		return error_from_errno(err, errno == EINVAL ? EBADF : errno,
					"cannot write to standard output");
	return 0;
}

static int do_job(const struct call *call, const struct isolate_child *child, rocstrap_group *group,
		  rocstrap_error **err)
{
	const struct client_job *job = call->job;
	struct cli *cli = call->cli;
	rocstrap_client *client;

	if (plugin_child_create_client(cli->ctx, child, &job->client_options, group, &client, err) <
	    0)
		return -1;
	if (job->work(cli, client, job->data, err) < 0)
		return -1;
	if (fflush(cli->out) != 0 || ferror(cli->out))
		return error_from_errno(err, errno, "cannot write to standard output");
	return 0;
}

static int work_in_child(struct isolate_child *child, void *data, rocstrap_error **err)
{
	const struct call *call = data;
	struct cli *cli = call->cli;
	rocstrap_group *group;

	if (cli_given(cli, "verbose") || plugin_child_log_is_wanted(cli->ctx))
		child->log_fd = STDERR_FILENO;
	if (with_own_streams(cli, child, err) < 0)
		return -1;
	if (!call->job->ranks)
		return do_job(call, child, NULL, err);
	if (ranks_join(cli->ctx, call->job->ranks, child, &group, err) < 0)
		return -1;

	int result = do_job(call, child, group, err);
	return ranks_leave(group, result, err);
}

int with_client(struct cli *cli, const struct client_job *job, rocstrap_error **err)
{
	struct call call = { .cli = cli, .job = job };
	struct isolate_task task = {
		.ctx = cli->ctx,
		.subject = "the plugin",
		.work = work_in_child,
		.data = &call,
	};
	struct isolate_outcome outcome;

	if (job->ranks)
		ranks_clean_up_on_signals(job->ranks);
	if (isolate_run(&task, cli->pool, &outcome, err) == 0)
		return 0;
	if (job->ranks)
		ranks_clean_up(job->ranks);
	/* The reader has gone, as in `rocstrap run ... | head`, so we end as the child did. */
	if (outcome.signal == SIGPIPE)
		raise(SIGPIPE);
	plugin_child_add_evidence(cli->ctx, &outcome, &job->compile_options, err);
	findings_explain(cli->ctx, &outcome, err);
	return -1;
}
