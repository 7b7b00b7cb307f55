/* What the files that make up a group share. Its own keys in the store are:
 *
 *   here-R, all-here       the roll call; each holds the number of ranks
 *   barrier-N-R, barrier-N rank R has reached barrier N, and all have
 *   alive-R[-N]            rank R's signs of life
 *   left                   the number of a rank that has left
 *   failure                why the group has failed
 *   key-HASH               a caller's key
 */
#pragma once

#include "group/group.h"
#include "group/timeouts.h"

#include <pthread.h>
#include <stdatomic.h>

#define LEFT_KEY "left"
#define AUTO_VALUE __attribute__((cleanup(group_value_clear))) struct group_value

struct rocstrap_group {
	struct group_store store;
	struct group_timeouts timeouts;
	int rank;
	int ranks;
	pid_t process; /* a fork has the memory, but is no rank */
	atomic_int references;
	atomic_uint scopes;
	atomic_uint barriers;
	atomic_bool formed;
	pthread_t watcher;
	bool has_watcher;

	/* It guards the rest, and is never held during a call to the store or the listener. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	enum {
		MEMBER,
		LEAVING,
		CLOSING,
		GONE
	} membership;
	int store_users;
	rocstrap_error *failure; /* never changes once it is set */
	rocstrap_group_listener listener;
	void *listener_data;
	bool listener_is_due;
	bool listener_is_running;
	int waits;              /* how many threads wait for other ranks */
	unsigned long progress; /* how many such waits have ended */
};

struct store_key {
	char text[STORE_KEY_LENGTH + 1];
	int writer;             /* the rank that puts it */
	bool writer_is_a_guess; /* any other rank may put it instead */
};

/* keys.c */

/* Formats a key that `writer` puts. */
struct store_key store_key(int writer, const char *format, ...) PRINTF(2);
/* Frees the bytes, and leaves no value. */
void group_value_clear(struct group_value *value);
/* The number that a value spells, or -1. */
int group_value_number(const struct group_value *value);
/* These call the store, and fail with its error, or with CONFLICT once the rank has left. */
int keys_look(rocstrap_group *group, struct store_key key, struct group_value *value,
	      rocstrap_error **err);
int keys_put(rocstrap_group *group, const char *key, const void *data, size_t size,
	     rocstrap_error **err);
int keys_put_number(rocstrap_group *group, const char *key, int number, rocstrap_error **err);
int keys_replace(rocstrap_group *group, const char *key, const char *text, rocstrap_error **err);
/* Looks for a key that any rank may put, and that all look for in each round of their watch. It may
 * take a few rounds to reach this rank. Fails as keys_look() does. */
int keys_look_for_news(rocstrap_group *group, const char *key, struct group_value *value,
		       rocstrap_error **err);
/* Waits for the key until `deadline` by clock_seconds(), and then gives no value. Fails as
 * keys_look() or rocstrap_group_check() does. */
int keys_await(rocstrap_group *group, struct store_key key, double deadline,
	       struct group_value *value, rocstrap_error **err);

/* failure.c */

/* Fails with CONFLICT in a forked child. `err` may be NULL. */
int group_check_process(const rocstrap_group *group, rocstrap_error **err);
/* Takes *error as the group's failure and tells the other ranks, unless it has failed already. */
void failure_declare(rocstrap_group *group, rocstrap_error **error);
/* Adopts a failure that another rank has declared, if there is one. Fails as keys_look() does. */
int failure_look(rocstrap_group *group, rocstrap_error **err);

/* roll_call.c */

/* Returns once every rank has called it. Fails as group_form() does, and the group with it. */
int roll_call(rocstrap_group *group, rocstrap_error **err);

/* watch.c */

/* Starts group->watcher, which ends once the rank leaves. Fails if no thread can be started. */
int watch_start(rocstrap_group *group, rocstrap_error **err);
