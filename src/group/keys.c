#include "base/child.h"
#include "base/sha256.h"
#include "group/state.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

enum {
	/* A store that can wait does so in slices, so that a failure is noticed in between. */
	SLICE_MILLISECONDS = 100,
	HASH_DIGITS = 40,
	/* Where each rank must be asked by itself, one poll asks so many beyond the likeliest. */
	OTHERS_PER_POLL = 4,
};

struct store_key store_key(int writer, const char *format, ...)
{
	struct store_key key = { .writer = writer };
	va_list args;

	va_start(args, format);
	vsnprintf(key.text, sizeof key.text, format, args);
	va_end(args);
	return key;
}

void group_value_clear(struct group_value *value)
{
	free(value->data);
	*value = (struct group_value){ 0 };
}

int group_value_number(const struct group_value *value)
{
	char text[sizeof "2147483647"] = "";
	uint64_t number;

	if (!value->data || value->size >= sizeof text)
		return -1;
	memcpy(text, value->data, value->size);
	if (!text_to_u64(text, 10, &number) || number > INT_MAX)
		return -1;
	return (int)number;
}

/* The store is not closed before the matching end_use(). */
static int begin_use(rocstrap_group *group, rocstrap_error **err)
{
	if (group_check_process(group, err) < 0)
		return -1;
	pthread_mutex_lock(&group->lock);
	bool is_open = group->membership < CLOSING;
	if (is_open)
		group->store_users++;
	pthread_mutex_unlock(&group->lock);
	if (!is_open)
		return error_set(err, CONFLICT, "Make a new group.", "rank %d has left its group",
				 group->rank);
	return 0;
}

static void end_use(rocstrap_group *group)
{
	pthread_mutex_lock(&group->lock);
	group->store_users--;
	if (group->membership == CLOSING)
		pthread_cond_broadcast(&group->changed);
	pthread_mutex_unlock(&group->lock);
}

static bool keeps_ranks_apart(const rocstrap_group *group)
{
	return group->store.calls->try_get_from != NULL;
}

/* One call to the store. */
static int ask(rocstrap_group *group, int writer, const char *key, int milliseconds,
	       struct group_value *value, rocstrap_error **err)
{
	const struct group_store *store = &group->store;
	int result;

	*value = (struct group_value){ 0 };
	if (begin_use(group, err) < 0)
		return -1;
	if (keeps_ranks_apart(group))
		result = store->calls->try_get_from(store->state, writer, key, value, err);
	else if (milliseconds > 0 && store->calls->get)
		result = store->calls->get(store->state, key, milliseconds, value, err);
	else
		result = store->calls->try_get(store->state, key, value, err);
	end_use(group);
	return result;
}

/* Asks the key's writer. If that is only a guess, it then asks `count` of the other ranks, going on
 * from the `asked` that earlier calls have asked. */
static int search(rocstrap_group *group, struct store_key key, int milliseconds, size_t asked,
		  int count, struct group_value *value, rocstrap_error **err)
{
	int others = group->ranks - 1;

	if (ask(group, key.writer, key.text, milliseconds, value, err) < 0)
		return -1;
	if (!key.writer_is_a_guess || !keeps_ranks_apart(group))
		return 0;
	for (int i = 0; i < count && i < others && !value->data; i++) {
		int distance = 1 + (int)((asked + i) % others);

		if (ask(group, (key.writer + distance) % group->ranks, key.text, 0, value, err) < 0)
			return -1;
	}
	return 0;
}

int keys_look(rocstrap_group *group, struct store_key key, struct group_value *value,
	      rocstrap_error **err)
{
	return search(group, key, 0, 0, group->ranks, value, err);
}

/* If every rank asked every other, the work would grow as the square of their number. So each asks
 * only those that are 1, 2, 4 and so on ahead, and repeats what it hears for those behind. */
int keys_look_for_news(rocstrap_group *group, const char *key, struct group_value *value,
		       rocstrap_error **err)
{
	if (ask(group, group->rank, key, 0, value, err) < 0)
		return -1;
	if (value->data || !keeps_ranks_apart(group))
		return 0;
	for (int distance = 1; distance < group->ranks; distance *= 2) {
		if (ask(group, (group->rank + distance) % group->ranks, key, 0, value, err) < 0)
			return -1;
		if (value->data) {
			/* If this fails, the news still has other ways to go. */
			keys_put(group, key, value->data, value->size, NULL);
			break;
		}
	}
	return 0;
}

int keys_put(rocstrap_group *group, const char *key, const void *data, size_t size,
	     rocstrap_error **err)
{
	if (begin_use(group, err) < 0)
		return -1;
	int result = group->store.calls->put(group->store.state, key, data, size, err);
	end_use(group);
	return result;
}

int keys_put_number(rocstrap_group *group, const char *key, int number, rocstrap_error **err)
{
	char text[sizeof "-2147483648"];
	int length = snprintf(text, sizeof text, "%d", number);

	return keys_put(group, key, text, length, err);
}

int keys_replace(rocstrap_group *group, const char *key, const char *text, rocstrap_error **err)
{
	if (begin_use(group, err) < 0)
		return -1;
	int result = group->store.calls->replace(group->store.state, key, text, strlen(text), err);
	end_use(group);
	return result;
}

int keys_await(rocstrap_group *group, struct store_key key, double deadline,
	       struct group_value *value, rocstrap_error **err)
{
	double since = clock_seconds();

	for (size_t others_asked = 0;; others_asked += OTHERS_PER_POLL) {
		double asked = clock_seconds();
		bool is_last_look = asked >= deadline;
		int result;

		if (is_last_look)
			result = keys_look(group, key, value, err);
		else
			result = search(group, key, SLICE_MILLISECONDS, others_asked,
					OTHERS_PER_POLL, value, err);
		if (result < 0)
			return -1;
		if (value->data)
			return 0;
		if (rocstrap_group_check(group, err) < 0)
			return -1;
		if (is_last_look)
			return 0;

		double waited_milliseconds = (clock_seconds() - asked) * 1000;
		if (waited_milliseconds < SLICE_MILLISECONDS)
			group_pause(since);
	}
}

/* XLA's keys are long and hold any characters, which neither files nor launchers can take. */
static struct store_key callers_key(int likely_writer, const void *key, size_t size)
{
	struct sha256 hash = sha256_start();

	sha256_add(&hash, key, size);
	struct sha256_text text = sha256_finish(&hash);
	struct store_key name = store_key(likely_writer, "key-%.*s", HASH_DIGITS, text.digits);

	name.writer_is_a_guess = true;
	return name;
}

static bool holds(rocstrap_group *group, struct store_key key, const void *data, size_t size)
{
	AUTO_VALUE value = { 0 };

	if (keys_look(group, key, &value, NULL) < 0)
		return false;
	if (!value.data || value.size != size)
		return false;
	return size == 0 || memcmp(value.data, data, size) == 0;
}

int group_put(rocstrap_group *group, const void *key, size_t key_size, const void *data,
	      size_t size, rocstrap_error **err)
{
	struct store_key name = callers_key(group->rank, key, key_size);
	AUTO_ERROR *refusal = NULL;

	if (size > GROUP_MOST_VALUE_BYTES)
		return error_set(err, ARGUMENT, "Pass large data through files.",
				 "a value of %zu bytes is more than the %d that ranks can share",
				 size, GROUP_MOST_VALUE_BYTES);
	if (keys_put(group, name.text, data, size, &refusal) == 0)
		return 0;
	if (holds(group, name, data, size))
		return 0;
	return error_move(err, &refusal);
}

int group_try_get(rocstrap_group *group, int likely_writer, const void *key, size_t key_size,
		  struct group_value *value, rocstrap_error **err)
{
	struct store_key name = callers_key(likely_writer, key, key_size);

	return keys_look(group, name, value, err);
}

int group_get(rocstrap_group *group, int likely_writer, const void *key, size_t key_size,
	      int64_t milliseconds, struct group_value *value, rocstrap_error **err)
{
	struct store_key name = callers_key(likely_writer, key, key_size);
	double seconds = milliseconds < 0 ? INFINITY : (double)milliseconds / 1000;

	group_wait_begin(group);
	int result = keys_await(group, name, clock_seconds() + seconds, value, err);
	group_wait_end(group);
	if (result < 0)
		return -1;
	if (!value->data)
		return error_set(err, NOT_FOUND,
				 "Have every rank compile and run the same programs, in one order.",
				 "rank %d waited %g s for '%.*s', which no other rank gave",
				 group->rank, seconds, (int)key_size, (const char *)key);
	return 0;
}
