#include "isolate/run_ranks.h"

#include "base/scratch.h"
#include "base/sha256.h"
#include "base/wire.h"
#include "group/folder.h"
#include "group/group.h"
#include "group/launcher.h"
#include "pjrt/distributed.h"

#include <unistd.h>

#define MEET_TIMEOUT "ROCSTRAP_MEET_TIMEOUT"
/* A launcher starts its ranks closer together than this. */
#define WITHDRAW_SECONDS "5"

#define BY_HAND "--rendezvous DIR --rank I --ranks N"

static int check_numbers(const struct rank_choices *choices, rocstrap_error **err)
{
	bool has_both = choices->rank != RANK_NOT_GIVEN && choices->ranks != RANK_NOT_GIVEN;

	if (!has_both || !choices->rendezvous)
		return error_set(err, USAGE,
				 "Give all of " BY_HAND "; under srun or mpirun, --distributed "
				 "is enough.",
				 "--rank and --ranks need each other, and --rendezvous");
	if (choices->rank >= choices->ranks)
		return error_set(err, USAGE, "Count the ranks from 0.",
				 "there is no rank %ld among %ld", choices->rank, choices->ranks);
	return 0;
}

int ranks_settle(const rocstrap_context *ctx, struct pool *pool, struct rank_choices *choices,
		 rocstrap_error **err)
{
	struct launcher launcher;

	choices->has_meeting_place = choices->rendezvous != NULL;
	if (choices->rendezvous)
		choices->distributed = true;
	if (choices->rank != RANK_NOT_GIVEN || choices->ranks != RANK_NOT_GIVEN)
		return check_numbers(choices, err);
	if (!choices->distributed)
		return 0;
	if (launcher_read(ctx, pool, &launcher, err) < 0)
		return -1;
	if (!launcher.name)
		return error_set(err, USAGE, "Start it with srun or mpirun, or give " BY_HAND ".",
				 "no launcher has told this process its rank");
	choices->from_launcher = true;
	choices->has_meeting_place |= launcher.service != LAUNCHER_NO_SERVICE;
	choices->rank = launcher.rank;
	choices->ranks = launcher.ranks;
	return 0;
}

int ranks_check_backend(rocstrap_context *ctx, rocstrap_error **err)
{
	rocstrap_listener listener = ctx->listener;
	AUTO_RUNTIME *runtime = NULL;
	int result;

	/* The child selects again, and gives the notices. */
	ctx->listener = NULL;
	result = rocstrap_runtime_select(ctx, &runtime, err);
	ctx->listener = listener;
	if (result < 0)
		return -1;
	return runtime->cpu ? distributed_refuse_cpu(err) : 0;
}

static int meet(rocstrap_context *ctx, const struct rank_choices *choices, rocstrap_group **group,
		rocstrap_error **err)
{
	if (choices->from_launcher)
		return group_from_launcher(ctx, choices->rendezvous, group, err);
	return rocstrap_group_from_folder(ctx, choices->rendezvous, (int)choices->rank,
					  (int)choices->ranks, group, err);
}

void ranks_withdraw(rocstrap_context *ctx, const struct rank_choices *choices,
		    const rocstrap_error *cause)
{
	rocstrap_group *group;

	if (!context_variable(ctx, MEET_TIMEOUT))
		rocstrap_context_setenv(ctx, MEET_TIMEOUT, WITHDRAW_SECONDS, NULL);
	if (meet(ctx, choices, &group, NULL) < 0)
		return;
	rocstrap_group_abort(group, rocstrap_error_message(cause));
	rocstrap_group_free(group);
}

/* What the listener needs. A process is one rank, and the listener may outlive any frame. */
static struct {
	rocstrap_group *group;
	int report_fd;
} self;

/* The main thread may be waiting in a collective, which nothing else interrupts. */
static void end_with_the_job(void *user, const rocstrap_error *error)
{
	(void)user;
	wire_send_error(self.report_fd, error);
	group_leave(self.group);
	scratch_abandon();
	_exit(0);
}

int ranks_join(rocstrap_context *ctx, const struct rank_choices *choices,
	       struct isolate_child *child, rocstrap_group **group, rocstrap_error **err)
{
	if (meet(ctx, choices, group, err) < 0)
		return -1;
	self.group = *group;
	self.report_fd = child->report_fd;
	rocstrap_group_listen(*group, end_with_the_job, NULL);
	return 0;
}

/* Rank 0 publishes its hash under `key`, and the others compare. */
static int compare_with_first(rocstrap_group *group, const char *key, const struct sha256 *hash,
			      bool *same, rocstrap_error **err)
{
	struct sha256_text digest = sha256_finish(hash);
	struct group_value first;

	*same = true;
	if (rocstrap_group_rank(group) == 0)
		return group_put(group, key, strlen(key), digest.digits, SHA256_DIGITS, err);
	if (group_get(group, 0, key, strlen(key), -1, &first, err) < 0)
		return -1;
	*same = first.size == SHA256_DIGITS && memcmp(first.data, digest.digits, first.size) == 0;
	free(first.data);
	return 0;
}

int ranks_agree(rocstrap_group *group, const struct program *program, const string_list *options,
		rocstrap_error **err)
{
	struct sha256 of_program = sha256_start();
	struct sha256 of_options = sha256_start();
	int rank = rocstrap_group_rank(group);
	bool same;

	sha256_add(&of_program, program->data, program->size);
	if (compare_with_first(group, "run: program", &of_program, &same, err) < 0)
		return -1;
	if (!same)
		return error_set(err, CONFLICT, "Give every rank the same file.",
				 "ranks 0 and %d were given different programs; the latter's is %s",
				 rank, program->name);

	FOR_EACH(option, *options)
		sha256_add_text(&of_options, *option);
	if (compare_with_first(group, "run: options", &of_options, &same, err) < 0)
		return -1;
	if (!same)
		return error_set(err, CONFLICT,
				 "Give every rank the same --option, --replicas and --device.",
				 "ranks 0 and %d were given different compile options", rank);
	return rocstrap_group_barrier(group, err);
}

void ranks_defer_failure(rocstrap_group *group)
{
	rocstrap_group_listen(group, NULL, NULL);
}

int ranks_leave(rocstrap_group *group, int result, rocstrap_error **err)
{
	ranks_defer_failure(group);
	if (result == 0)
		result = rocstrap_group_barrier(group, err);
	else
		rocstrap_group_abort(group, rocstrap_error_message(*err));
	group_leave(group);
	return result;
}

void ranks_clean_up(const struct rank_choices *choices)
{
	if (choices->rendezvous)
		group_folder_sweep(choices->rendezvous);
}

void ranks_clean_up_on_signals(const struct rank_choices *choices)
{
	if (choices->rendezvous)
		scratch_on_abandon(group_folder_sweep, choices->rendezvous);
}
