/* Groups over a host's callbacks, with a thread for each rank. */
#include "group/group.h"
#include "unit/unit.h"

#include <pthread.h>
#include <unistd.h>

enum {
	MOST_KEYS = 1024,
	MOST_RANKS = 64
};

/* The strictest store that a host may have: it refuses a key that is taken. */
static struct {
	struct entry {
		char key[STORE_KEY_LENGTH + 1];
		void *data;
		size_t size;
	} entries[MOST_KEYS];
	size_t count;
} table;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

struct rank {
	int number;
	int ranks;
	_Atomic bool is_cut_off;
	_Atomic size_t keys_found;
	rocstrap_context *ctx;
	rocstrap_group *group;
	rocstrap_error *error;
};

static struct rank ranks[MOST_RANKS];

static const struct entry *find(const char *key)
{
	for (size_t i = 0; i < table.count; i++)
		if (text_equal(table.entries[i].key, key))
			return &table.entries[i];
	return NULL;
}

static void *copy_of(const void *data, size_t size)
{
	return size ? memcpy(malloc(size), data, size) : NULL;
}

static int try_get(void *user, const char *key, void **value, size_t *size)
{
	struct rank *rank = user;

	if (rank->is_cut_off)
		return -1;
	pthread_mutex_lock(&table_lock);
	const struct entry *entry = find(key);
	pthread_mutex_unlock(&table_lock);
	if (!entry)
		return 0;
	*value = copy_of(entry->data, entry->size);
	*size = entry->size;
	rank->keys_found++;
	return 1;
}

/* It gives up early, which a host may. */
static int get(void *user, const char *key, int milliseconds, void **value, size_t *size)
{
	(void)milliseconds;
	return try_get(user, key, value, size);
}

static int put(void *user, const char *key, const void *value, size_t size)
{
	const struct rank *rank = user;
	size_t length = strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789-");

	if (rank->is_cut_off || key[length] || length > STORE_KEY_LENGTH)
		return -1;
	pthread_mutex_lock(&table_lock);
	bool is_taken = find(key) || table.count == MOST_KEYS;
	if (!is_taken) {
		struct entry *entry = &table.entries[table.count++];

		*entry = (struct entry){ .data = copy_of(value, size), .size = size };
		memcpy(entry->key, key, length + 1);
	}
	pthread_mutex_unlock(&table_lock);
	return is_taken ? -1 : 0;
}

static void *join(void *data)
{
	struct rank *rank = data;

	rocstrap_group_from_callbacks(rank->ctx, rank->number, rank->ranks, get, try_get, put, rank,
				      &rank->group, &rank->error);
	return NULL;
}

/* The first `coming` of `count` ranks meet, with `variable` at two seconds unless it is NULL. */
static void meet(int coming, int count, const char *variable)
{
	pthread_t threads[MOST_RANKS];

	for (int i = 0; i < coming; i++) {
		ranks[i].number = i;
		ranks[i].ranks = count;
		assert_ok(rocstrap_context_new(&ranks[i].ctx, &error));
		if (variable)
			assert_ok(rocstrap_context_setenv(ranks[i].ctx, variable, " 2 ", &error));
		assert_int_equal(pthread_create(&threads[i], NULL, join, &ranks[i]), 0);
	}
	for (int i = 0; i < coming; i++)
		pthread_join(threads[i], NULL);
}

static int part(void **state)
{
	(void)state;
	for (int i = 0; i < MOST_RANKS; i++) {
		rocstrap_group_free(ranks[i].group);
		rocstrap_context_free(ranks[i].ctx);
		rocstrap_error_free(ranks[i].error);
	}
	for (size_t i = 0; i < table.count; i++)
		free(table.entries[i].data);
	memset(ranks, 0, sizeof ranks);
	table.count = 0;
	return 0;
}

static void any_bytes_are_keys_and_values(void **state)
{
	struct group_value value;

	(void)state;
	meet(2, 2, NULL);
	for (size_t size = 0; size < 40; size++) {
		char bytes[40];

		for (size_t i = 0; i < size; i++)
			bytes[i] = (char)(random_below(4) * 85);
		assert_ok(group_try_get(ranks[1].group, 0, bytes, size, &value, &error));
		assert_null(value.data);
		assert_ok(group_put(ranks[0].group, bytes, size, bytes, size, &error));
		assert_ok(group_get(ranks[1].group, 0, bytes, size, 0, &value, &error));
		assert_int_equal(value.size, size);
		assert_memory_equal(value.data, bytes, size);
		free(value.data);
	}
}

static void only_the_same_value_can_be_put_again(void **state)
{
	(void)state;
	meet(1, 1, NULL);
	assert_ok(group_put(ranks[0].group, "k", 1, "a", 1, &error));
	assert_ok(group_put(ranks[0].group, "k", 1, "a", 1, &error));
	assert_fails(group_put(ranks[0].group, "k", 1, "b", 1, &error), IO, "could not put");
}

static void a_wait_ends_when_its_time_is_up(void **state)
{
	struct group_value value;

	(void)state;
	meet(1, 1, NULL);
	assert_fails(group_get(ranks[0].group, 0, "id", 2, 20, &value, &error), NOT_FOUND,
		     "rank 0 waited 0.02 s for 'id'");
	assert_ok(rocstrap_group_check(ranks[0].group, &error));
}

static void meeting_takes_a_few_keys_for_each_rank(void **state)
{
	size_t found = 0;

	(void)state;
	meet(MOST_RANKS, MOST_RANKS, NULL);
	for (int i = 0; i < MOST_RANKS; i++) {
		assert_int_equal(rocstrap_group_rank(ranks[i].group), i);
		assert_int_equal(rocstrap_group_ranks(ranks[i].group), MOST_RANKS);
		found += ranks[i].keys_found;
	}
	assert_in_range(found, MOST_RANKS, 8 * MOST_RANKS);
}

static void many_absent_ranks_are_counted(void **state)
{
	(void)state;
	meet(2, 30, "ROCSTRAP_MEET_TIMEOUT");
	for (int i = 0; i < 2; i++)
		assert_string_equal(rocstrap_error_message(ranks[i].error),
				    "ranks 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, "
				    "and 12 more of 30 never came within 2 s");
}

static void a_silent_rank_is_noticed_where_no_key_can_change(void **state)
{
	(void)state;
	meet(3, 3, "ROCSTRAP_RANK_TIMEOUT");
	usleep(2700000);
	assert_ok(rocstrap_group_check(ranks[0].group, &error));
	ranks[1].is_cut_off = true;
	assert_fails(rocstrap_group_barrier(ranks[2].group, &error), CRASHED, "rank 1 has died");
}

static void work_goes_on_after_a_rank_has_left(void **state)
{
	(void)state;
	meet(2, 2, "ROCSTRAP_RANK_TIMEOUT");
	group_leave(ranks[1].group);
	assert_fails(rocstrap_group_barrier(ranks[1].group, &error), CONFLICT, "has left");
	usleep(3200000);
	assert_ok(rocstrap_group_check(ranks[0].group, &error));
}

static void the_first_cause_is_the_one_that_all_give(void **state)
{
	(void)state;
	meet(2, 2, NULL);
	rocstrap_group_abort(ranks[1].group, "out of\nmemory");
	rocstrap_group_abort(ranks[0].group, "a collective failed");
	assert_fails(rocstrap_group_check(ranks[0].group, &error), CRASHED,
		     "rank 1 failed: out of\nmemory");
}

static void broken_callbacks_are_errors(void **state)
{
	rocstrap_group *group;

	(void)state;
	ranks[0].is_cut_off = true;
	meet(1, 2, NULL);
	assert_int_equal(rocstrap_error_code(ranks[0].error), ROCSTRAP_ERROR_IO);
	assert_fails(rocstrap_group_from_callbacks(ranks[0].ctx, 0, 1, get, NULL, put, NULL, &group,
						   &error),
		     ARGUMENT, "all three");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(any_bytes_are_keys_and_values, part),
		cmocka_unit_test_teardown(only_the_same_value_can_be_put_again, part),
		cmocka_unit_test_teardown(a_wait_ends_when_its_time_is_up, part),
		cmocka_unit_test_teardown(meeting_takes_a_few_keys_for_each_rank, part),
		cmocka_unit_test_teardown(many_absent_ranks_are_counted, part),
		cmocka_unit_test_teardown(a_silent_rank_is_noticed_where_no_key_can_change, part),
		cmocka_unit_test_teardown(work_goes_on_after_a_rank_has_left, part),
		cmocka_unit_test_teardown(the_first_cause_is_the_one_that_all_give, part),
		cmocka_unit_test_teardown(broken_callbacks_are_errors, part),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
