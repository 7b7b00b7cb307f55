/* The thread that gives this rank's signs of life, and watches those of the next rank.
 *
 * The ranks form a ring, so each does the same small work however many there are, and some living
 * rank always precedes a dead one. No clocks are compared: a sign of life is a value that changes.
 */
#include "base/child.h"
#include "group/state.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

enum {
	NANOSECONDS_PER_SECOND = 1000000000,
	/* Time is counted in rounds. A job that is suspended as a whole runs none, and so does not
	 * wake up to find all of its ranks overdue. */
	ROUNDS_PER_SECOND = 2,
	SIGNS_PER_TIMEOUT = 6,
};

struct watch {
	rocstrap_group *group;
	int next_rank;
	int patience; /* the rank timeout, in rounds */

	int signs_given;
	int rounds_until_sign;
	int signs_seen;
	int silent_rounds;
	int failed_rounds; /* in which the store did not work */

	int leaver; /* a rank that has left, or -1 */
	unsigned long progress;
	int stalled_rounds;
};

static int give_sign(struct watch *watch, rocstrap_error **err)
{
	rocstrap_group *group = watch->group;
	int sign = watch->signs_given + 1;
	int result;

	if (--watch->rounds_until_sign > 0)
		return 0;
	if (group->store.calls->replace) {
		struct store_key key = store_key(group->rank, "alive-%d", group->rank);
		struct store_key number = store_key(group->rank, "%d", sign);

		result = keys_replace(group, key.text, number.text, err);
	} else {
		struct store_key key = store_key(group->rank, "alive-%d-%d", group->rank, sign);

		result = keys_put_number(group, key.text, sign, err);
	}
	if (result < 0)
		return -1;
	watch->signs_given = sign;
	watch->rounds_until_sign = watch->patience / SIGNS_PER_TIMEOUT;
	return 0;
}

/* Leaves watch->signs_seen at the newest. */
static int read_signs(struct watch *watch, rocstrap_error **err)
{
	rocstrap_group *group = watch->group;
	int next = watch->next_rank;

	for (;;) {
		struct store_key key = store_key(next, "alive-%d", next);
		AUTO_VALUE value = { 0 };

		if (!group->store.calls->replace)
			key = store_key(next, "alive-%d-%d", next, watch->signs_seen + 1);
		if (keys_look(group, key, &value, err) < 0)
			return -1;

		int sign = group_value_number(&value);
		if (sign <= watch->signs_seen)
			return 0;
		watch->signs_seen = sign;
	}
}

static int watch_next_rank(struct watch *watch, rocstrap_error **err)
{
	rocstrap_group *group = watch->group;
	rocstrap_error *death = NULL;
	int before = watch->signs_seen;

	if (read_signs(watch, err) < 0)
		return -1;

	/* A rank that has not come yet is the roll call's concern. */
	bool has_come = group->formed || watch->signs_seen > 0;
	if (watch->signs_seen > before || !has_come) {
		watch->silent_rounds = 0;
		return 0;
	}
	if (++watch->silent_rounds < watch->patience)
		return 0;
	error_set(&death, CRASHED,
		  "See why in that rank's output or the launcher's. If it was only held up, "
		  "raise " RANK_TIMEOUT_VARIABLE ".",
		  "rank %d has died: it gave no sign of life for %d s", watch->next_rank,
		  group->timeouts.rank);
	failure_declare(group, &death);
	return 0;
}

/* Once a rank has left, the others may finish their own work, but wait for nothing for long. */
static void watch_own_waits(struct watch *watch)
{
	rocstrap_group *group = watch->group;
	rocstrap_error *stall = NULL;

	pthread_mutex_lock(&group->lock);
	bool is_stalled = group->waits > 0 && group->progress == watch->progress;
	watch->progress = group->progress;
	pthread_mutex_unlock(&group->lock);
	watch->stalled_rounds = is_stalled ? watch->stalled_rounds + 1 : 0;
	if (watch->stalled_rounds < watch->patience)
		return;
	error_set(&stall, CRASHED,
		  "See why in that rank's output. If it had merely finished first, have all ranks "
		  "pass a barrier before they release the group.",
		  "rank %d has left, and rank %d has waited in vain for %d s since", watch->leaver,
		  group->rank, group->timeouts.rank);
	failure_declare(group, &stall);
}

static int use_store(struct watch *watch, rocstrap_error **err)
{
	AUTO_VALUE leaver = { 0 };

	if (failure_look(watch->group, err) < 0)
		return -1;
	if (give_sign(watch, err) < 0)
		return -1;
	if (keys_look_for_news(watch->group, LEFT_KEY, &leaver, err) < 0)
		return -1;
	watch->leaver = group_value_number(&leaver);
	if (watch->leaver >= 0)
		return 0;
	return watch_next_rank(watch, err);
}

static void run_round(struct watch *watch)
{
	AUTO_ERROR *error = NULL;

	if (watch->leaver >= 0) {
		/* The store may have gone with that rank, which matters only to a wait. */
		failure_look(watch->group, NULL);
		watch_own_waits(watch);
		return;
	}
	if (use_store(watch, &error) == 0) {
		watch->failed_rounds = 0;
		return;
	}
	if (++watch->failed_rounds < watch->patience)
		return;
	error_prefix(&error, "rank %d has lost touch with the others", watch->group->rank);
	failure_declare(watch->group, &error);
}

/* The lock is held before and after. */
static void call_listener(rocstrap_group *group)
{
	rocstrap_group_listener listener = group->listener;
	void *user = group->listener_data;

	group->listener_is_due = false;
	group->listener_is_running = true;
	pthread_mutex_unlock(&group->lock);
	listener(user, group->failure);
	pthread_mutex_lock(&group->lock);
	group->listener_is_running = false;
	pthread_cond_broadcast(&group->changed);
}

/* Serves the listener until the next round is due. False once the rank leaves. After a failure no
 * round is ever due. */
static bool await_round(rocstrap_group *group)
{
	double due = clock_seconds() + 1.0 / ROUNDS_PER_SECOND;
	struct timespec deadline = { .tv_sec = (time_t)due };
	bool is_due = false;

	deadline.tv_nsec = (long)((due - (double)deadline.tv_sec) * NANOSECONDS_PER_SECOND);
	pthread_mutex_lock(&group->lock);
	while (group->membership == MEMBER) {
		if (group->listener_is_due && group->listener)
			call_listener(group);
		else if (group->failure)
			pthread_cond_wait(&group->changed, &group->lock);
		else if (is_due)
			break;
		else
			is_due = pthread_cond_timedwait(&group->changed, &group->lock, &deadline) ==
				 ETIMEDOUT;
	}
	bool is_member = group->membership == MEMBER;
	pthread_mutex_unlock(&group->lock);
	return is_member;
}

static void *keep_watch(void *data)
{
	rocstrap_group *group = data;
	struct watch watch = {
		.group = group,
		.next_rank = (group->rank + 1) % group->ranks,
		.patience = group->timeouts.rank * ROUNDS_PER_SECOND,
		.leaver = -1,
	};

	give_sign(&watch, NULL);
	while (await_round(group))
		run_round(&watch);
	return NULL;
}

/* This is no worker of base/worker.h, since those outlast their work, and a host may fork once its
 * group is released. */
int watch_start(rocstrap_group *group, rocstrap_error **err)
{
	sigset_t callers_mask;
	sigset_t all;

	/* Signals are for the host's threads. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &callers_mask);
	int status = pthread_create(&group->watcher, NULL, keep_watch, group);
	pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
	if (status != 0)
		return error_from_errno(err, status, "cannot start a thread");
	group->has_watcher = true;
	return 0;
}
