/* A group fails once. The rank that notices puts the error in the store, as a line of base/wire.h,
 * so that every rank gives the first cause and not what followed from it. */
#include "base/wire.h"
#include "group/state.h"

#include <unistd.h>

#define FAILURE_KEY "failure"

/* Launchers take only short values. */
enum {
	MOST_REASON_BYTES = 600
};

int group_check_process(const rocstrap_group *group, rocstrap_error **err)
{
	if (group->process != getpid())
		return error_set(err, CONFLICT, "Make the group after forking.",
				 "the group belongs to the process that forked this one");
	return 0;
}

/* Takes *error. False if the group had failed before. */
static bool adopt(rocstrap_group *group, rocstrap_error **error)
{
	pthread_mutex_lock(&group->lock);
	bool is_first = !group->failure;
	if (is_first) {
		group->failure = *error;
		*error = NULL;
	}
	pthread_mutex_unlock(&group->lock);
	error_clear(error);
	return is_first;
}

/* If this fails, the others still notice that the rank's signs of life have stopped. */
static void tell_others(rocstrap_group *group)
{
	AUTO_POOL(pool);
	const rocstrap_error *error = group->failure;
	const char *code = pool_printf(pool, "%d", rocstrap_error_code(error));
	const char *fields[] = { "error", code, rocstrap_error_message(error),
				 rocstrap_error_remedy(error), NULL };
	const char *line = wire_line(pool, fields);

	if (!pool->failed)
		keys_put(group, FAILURE_KEY, line, strcspn(line, "\n"), NULL);
}

static void wake_listener(rocstrap_group *group)
{
	pthread_mutex_lock(&group->lock);
	group->listener_is_due = true;
	pthread_cond_broadcast(&group->changed);
	pthread_mutex_unlock(&group->lock);
}

void failure_declare(rocstrap_group *group, rocstrap_error **error)
{
	if (!adopt(group, error))
		return;
	/* The listener may end the process, so the others are told first. */
	tell_others(group);
	wake_listener(group);
}

static void decode(const struct group_value *value, rocstrap_error **error)
{
	AUTO_POOL(pool);
	string_list fields = wire_parse(pool, pool_strndup(pool, value->data, value->size));
	uint64_t code = 0;

	if (wire_is(&fields, "error", 4))
		text_to_u64(fields.items[1], 10, &code);
	if (code < ROCSTRAP_ERROR_MEMORY || code > ROCSTRAP_ERROR_ARGUMENT)
		error_set(error, CRASHED, "See the other ranks' output.", "another rank failed");
	else
		error_store(error, (int)code, fields.items[3], "%s", fields.items[2]);
}

int failure_look(rocstrap_group *group, rocstrap_error **err)
{
	AUTO_VALUE value = { 0 };
	rocstrap_error *error = NULL;

	if (keys_look_for_news(group, FAILURE_KEY, &value, err) < 0)
		return -1;
	if (!value.data)
		return 0;
	decode(&value, &error);
	if (adopt(group, &error))
		wake_listener(group);
	return 0;
}

int rocstrap_group_check(rocstrap_group *group, rocstrap_error **err)
{
	if (group_check_process(group, err) < 0)
		return -1;
	pthread_mutex_lock(&group->lock);
	const rocstrap_error *error = group->failure;
	pthread_mutex_unlock(&group->lock);
	if (!error)
		return 0;
	error_store(err, rocstrap_error_code(error), rocstrap_error_remedy(error), "%s",
		    rocstrap_error_message(error));
	return -1;
}

/* Never within a character of UTF-8. */
static int shortened_length(const char *text)
{
	size_t length = strnlen(text, MOST_REASON_BYTES);

	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	return (int)length;
}

void rocstrap_group_abort(rocstrap_group *group, const char *reason)
{
	AUTO_POOL(pool);
	rocstrap_error *error = NULL;

	if (group_check_process(group, NULL) < 0)
		return;
	/* This rank's trouble may only follow from another's. */
	failure_look(group, NULL);
	/* A login that was cut short would no longer be recognised. */
	reason = text_redact(pool, reason ? reason : "it gave no reason");
	error_set(&error, CRASHED, "See that rank's own output.", "rank %d failed: %.*s",
		  group->rank, shortened_length(reason), reason);
	if (adopt(group, &error))
		tell_others(group);
}

void rocstrap_group_listen(rocstrap_group *group, rocstrap_group_listener listener, void *user)
{
	if (group_check_process(group, NULL) < 0)
		return;
	bool is_watcher = pthread_equal(pthread_self(), group->watcher);

	pthread_mutex_lock(&group->lock);
	while (group->listener_is_running && !is_watcher)
		pthread_cond_wait(&group->changed, &group->lock);
	group->listener = listener;
	group->listener_data = user;
	pthread_cond_broadcast(&group->changed);
	pthread_mutex_unlock(&group->lock);
}
