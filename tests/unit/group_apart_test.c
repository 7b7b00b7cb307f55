/* Groups over a store that keeps each rank's keys apart, as Slurm's PMIx does. Each rank is a
 * thread. */
#include "group/group.h"
#include "unit/unit.h"

#include <pthread.h>

enum {
	RANKS = 64,
	LOG2_OF_RANKS = 6,
	MOST_KEYS_EACH = 32,
	PATIENCE_MILLISECONDS = 20000,
};

struct entry {
	char key[STORE_KEY_LENGTH + 1];
	struct group_value value;
};

struct rank {
	int number;
	rocstrap_context *ctx;
	rocstrap_group *group;
	_Atomic bool has_asked[RANKS];
	_Atomic size_t key_count;
	struct entry entries[MOST_KEYS_EACH];
};

static struct rank ranks[RANKS];
static pthread_mutex_t writers_lock = PTHREAD_MUTEX_INITIALIZER;

static struct group_value copy_of(const void *data, size_t size)
{
	return (struct group_value){ memcpy(malloc(size + 1), data, size), size };
}

static int try_get_from(void *store, int writer, const char *key, struct group_value *value,
			rocstrap_error **err)
{
	struct rank *reader = store;

	(void)err;
	reader->has_asked[writer] = true;
	for (size_t i = 0; i < ranks[writer].key_count && !value->data; i++) {
		const struct entry *entry = &ranks[writer].entries[i];

		if (text_equal(entry->key, key))
			*value = copy_of(entry->value.data, entry->value.size);
	}
	return 0;
}

static int put(void *store, const char *key, const void *data, size_t size, rocstrap_error **err)
{
	struct rank *writer = store;

	pthread_mutex_lock(&writers_lock);
	bool has_room = writer->key_count < MOST_KEYS_EACH;
	if (has_room) {
		struct entry *entry = &writer->entries[writer->key_count];

		memcpy(entry->key, key, strlen(key) + 1);
		entry->value = copy_of(data, size);
		writer->key_count++;
	}
	pthread_mutex_unlock(&writers_lock);
	return has_room ? 0 : error_set(err, IO, NULL, "the test's store is full");
}

static void close_store(void *store)
{
	(void)store;
}

static void *join(void *data)
{
	static const struct group_store_calls calls = {
		.try_get_from = try_get_from,
		.put = put,
		.close = close_store,
	};
	struct rank *rank = data;
	struct group_store store = { &calls, rank };

	if (group_form(rank->ctx, store, rank->number, RANKS, &rank->group, NULL) == 0)
		rocstrap_group_barrier(rank->group, NULL);
	return NULL;
}

static int meet(void **state)
{
	pthread_t threads[RANKS];

	(void)state;
	for (int i = 0; i < RANKS; i++) {
		ranks[i].number = i;
		assert_ok(rocstrap_context_new(&ranks[i].ctx, &error));
		assert_int_equal(pthread_create(&threads[i], NULL, join, &ranks[i]), 0);
	}
	for (int i = 0; i < RANKS; i++) {
		pthread_join(threads[i], NULL);
		assert_non_null(ranks[i].group);
	}
	return 0;
}

static int part(void **state)
{
	(void)state;
	for (int i = 0; i < RANKS; i++) {
		rocstrap_group_free(ranks[i].group);
		rocstrap_context_free(ranks[i].ctx);
	}
	for (int i = 0; i < RANKS; i++)
		for (size_t key = 0; key < ranks[i].key_count; key++)
			free(ranks[i].entries[key].value.data);
	memset(ranks, 0, sizeof ranks);
	return 0;
}

static int count_asked_by(const struct rank *rank)
{
	int count = 0;

	for (int i = 0; i < RANKS; i++)
		if (rank->has_asked[i])
			count++;
	return count;
}

static void a_failure_reaches_all_though_each_asks_only_a_few(void **state)
{
	(void)state;
	rocstrap_group_abort(ranks[37].group, "out of memory");
	for (int i = 0; i < RANKS; i++) {
		int asked = count_asked_by(&ranks[i]);

		/* Those ahead of it, itself, and rank 0, which alone must hear from all. */
		if (i != 0)
			assert_in_range(asked, 1, LOG2_OF_RANKS + 2);
	}
	for (int i = 0; i < RANKS; i++) {
		struct group_value value;

		assert_fails(group_get(ranks[i].group, 0, "absent", 6, PATIENCE_MILLISECONDS,
				       &value, &error),
			     CRASHED, "rank 37 failed: out of memory");
	}
}

static void a_key_is_found_whichever_writer_is_guessed(void **state)
{
	(void)state;
	assert_ok(group_put(ranks[41].group, "id", 2, "7", 1, &error));
	for (int guess = 0; guess < RANKS; guess++) {
		struct group_value value;

		assert_ok(group_try_get(ranks[5].group, guess, "id", 2, &value, &error));
		assert_non_null(value.data);
		free(value.data);
	}
}

static void a_wait_without_a_limit_finds_the_farthest_writer(void **state)
{
	struct group_value value;

	(void)state;
	assert_ok(group_put(ranks[RANKS - 1].group, "id", 2, "7", 1, &error));
	assert_ok(group_get(ranks[5].group, 0, "id", 2, -1, &value, &error));
	assert_memory_equal(value.data, "7", 1);
	free(value.data);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_failure_reaches_all_though_each_asks_only_a_few,
						meet, part),
		cmocka_unit_test_setup_teardown(a_key_is_found_whichever_writer_is_guessed, meet,
						part),
		cmocka_unit_test_setup_teardown(a_wait_without_a_limit_finds_the_farthest_writer,
						meet, part),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
