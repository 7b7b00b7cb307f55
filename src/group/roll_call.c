/* Waiting for all ranks. Each reports to rank 0, which then releases them with one key, so the work
 * of all together grows as their number. */
#include "base/child.h"
#include "group/state.h"

#include <math.h>

#define ALL_HERE_KEY "all-here"

enum {
	MOST_RANKS_NAMED = 16
};

static int check_count(const rocstrap_group *group, int other, const struct group_value *value,
		       rocstrap_error **err)
{
	int count = group_value_number(value);

	if (count != group->ranks)
		return error_set(err, CONFLICT, "Give every rank the same number of ranks.",
				 "rank %d expects %d ranks, but rank %d expects %d", group->rank,
				 group->ranks, other, count);
	return 0;
}

static int name_the_absent(rocstrap_group *group, rocstrap_error **err)
{
	WATCH_MEMORY(err);
	AUTO_POOL(pool);
	string_list named = { 0 };
	int absent = 0;

	for (int rank = 0; rank < group->ranks; rank++) {
		struct store_key key = store_key(rank, "here-%d", rank);
		AUTO_VALUE value = { 0 };

		if (keys_look(group, key, &value, err) < 0)
			return -1;
		if (value.data)
			continue;
		absent++;
		if (absent <= MOST_RANKS_NAMED)
			list_addf(pool, &named, "%d", rank);
	}
	if (absent == 0)
		return error_set(err, NOT_FOUND, NEVER_CAME_REMEDY,
				 "rank 0 did not count all %d ranks within %d s", group->ranks,
				 group->timeouts.meet);
	if (absent > MOST_RANKS_NAMED)
		list_addf(pool, &named, "and %d more", absent - MOST_RANKS_NAMED);
	return error_set(err, NOT_FOUND, NEVER_CAME_REMEDY, "%s %s of %d never came within %d s",
			 absent == 1 ? "rank" : "ranks", list_join(pool, &named, ", "),
			 group->ranks, group->timeouts.meet);
}

static int admit(const rocstrap_group *group, rocstrap_error **err)
{
	const struct group_store *store = &group->store;

	return store->calls->admit ? store->calls->admit(store->state, err) : 0;
}

static int await_arrival(rocstrap_group *group, int rank, double deadline, rocstrap_error **err)
{
	struct store_key key = store_key(rank, "here-%d", rank);
	AUTO_VALUE value = { 0 };
	double since = clock_seconds();

	for (;;) {
		if (admit(group, err) < 0)
			return -1;
		if (keys_await(group, key, 0, &value, err) < 0)
			return -1;
		if (value.data)
			return check_count(group, rank, &value, err);
		if (clock_seconds() > deadline)
			return name_the_absent(group, err);
		group_pause(since);
	}
}

static int take_part(rocstrap_group *group, rocstrap_error **err)
{
	double deadline = clock_seconds() + group->timeouts.meet;
	struct store_key key = store_key(group->rank, "here-%d", group->rank);
	AUTO_VALUE value = { 0 };

	if (keys_put_number(group, key.text, group->ranks, err) < 0)
		return -1;
	if (group->rank == 0) {
		for (int rank = 0; rank < group->ranks; rank++)
			if (await_arrival(group, rank, deadline, err) < 0)
				return -1;
		return keys_put_number(group, ALL_HERE_KEY, group->ranks, err);
	}
	if (keys_await(group, store_key(0, ALL_HERE_KEY), deadline, &value, err) < 0)
		return -1;
	if (!value.data)
		return name_the_absent(group, err);
	return check_count(group, 0, &value, err);
}

int roll_call(rocstrap_group *group, rocstrap_error **err)
{
	rocstrap_error *error = NULL;

	if (take_part(group, &error) == 0)
		return 0;
	failure_declare(group, &error);
	return rocstrap_group_check(group, err);
}

static int await_key(rocstrap_group *group, struct store_key key, rocstrap_error **err)
{
	AUTO_VALUE value = { 0 };

	return keys_await(group, key, INFINITY, &value, err);
}

static int pass_barrier(rocstrap_group *group, unsigned number, rocstrap_error **err)
{
	struct store_key reached = store_key(group->rank, "barrier-%u-%d", number, group->rank);
	struct store_key released = store_key(0, "barrier-%u", number);

	if (group->rank != 0) {
		if (keys_put_number(group, reached.text, group->rank, err) < 0)
			return -1;
		return await_key(group, released, err);
	}
	for (int rank = 1; rank < group->ranks; rank++)
		if (await_key(group, store_key(rank, "barrier-%u-%d", number, rank), err) < 0)
			return -1;
	return keys_put_number(group, released.text, group->ranks, err);
}

int rocstrap_group_barrier(rocstrap_group *group, rocstrap_error **err)
{
	if (rocstrap_group_check(group, err) < 0)
		return -1;
	group_wait_begin(group);
	int result = pass_barrier(group, group->barriers++, err);
	group_wait_end(group);
	return result;
}
