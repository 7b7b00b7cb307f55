/* The child process of the doctor's live probe. */
#include "doctor/probe.h"
#include "cli/commands.h"
#include "cli/isolate.h"

#include <unistd.h>

/* One device of each target is enough, and keeps 64 partitions quick. */
static int probe(struct cli *cli, rocstrap_client *client, void *data, rocstrap_error **err)
{
	string_list targets = { 0 };

	(void)data;
	isolate_stage(cli, "running the test program");
	for (size_t i = 0; i < client->device_count; i++) {
		const char *target = client_target(client, cli->pool, i);

		if (list_has(&targets, target))
			continue;
		list_add(cli->pool, &targets, target);
		if (probe_device(client, i, err) < 0)
			return -1;
	}
	cli->outcome = pool_printf(cli->pool, "right numbers on %s", list_join(cli->pool, &targets, ", "));
	return 0;
}

static int run(struct cli *cli, rocstrap_error **err)
{
	cli->ctx->view_cache = cli_flag(cli, "scratch");
	if (cli->report_fd < 0)
		return error_set(err, USAGE, "Run `rocstrap doctor`.", "probe is for rocstrap's own use");
	if (rocstrap_context_setenv(cli->ctx, "XLA_PYTHON_CLIENT_PREALLOCATE", "false", err) < 0)
		return -1;
	isolate_be_the_child(cli, STDERR_FILENO, probe, NULL, err);
}

static const struct flag flags[] = {
	{ "scratch", "DIR", "Where to make a view", 0, NULL },
	{ 0 },
};

const struct command probe_command = { .flags = { flags, rocm_flags }, .run = run };
