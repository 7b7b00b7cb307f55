/* The processes of one job: their shared keys, and whether all of them still live. Any thread may
 * call these. Each wait fails as rocstrap_group_check() does, as soon as that would. */
#pragma once

#include "group/store.h"

/* Takes one more reference, for rocstrap_group_free(). The rank leaves with the last one. */
rocstrap_group *group_retain(rocstrap_group *group);

/* 0, then 1 and so on. Each client puts its own number in front of its keys, so that one group can
 * serve several in turn. */
unsigned group_next_scope(rocstrap_group *group);

/* Gives a key, which is any bytes, its one value. Putting the same value again is harmless. Fails
 * with ARGUMENT past GROUP_MOST_VALUE_BYTES, or with the store's error. */
int group_put(rocstrap_group *group, const void *key, size_t key_size, const void *data,
	      size_t size, rocstrap_error **err);
/* Looks once. value->data is for free(), and is NULL if the key is absent. Some stores must ask
 * rank after rank, and start with `likely_writer`, so a wrong guess costs only time. Fails with the
 * store's error. */
int group_try_get(rocstrap_group *group, int likely_writer, const void *key, size_t key_size,
		  struct group_value *value, rocstrap_error **err);
/* Waits for the key, without limit if `milliseconds` is negative. Fails with NOT_FOUND once the
 * time is up, or with the store's error. */
int group_get(rocstrap_group *group, int likely_writer, const void *key, size_t key_size,
	      int64_t milliseconds, struct group_value *value, rocstrap_error **err);

/* These enclose a wait of the caller's own that may need the other ranks. The group fails if it
 * goes on for too long after a rank has left. A NULL group is ignored. */
void group_wait_begin(rocstrap_group *group);
void group_wait_end(rocstrap_group *group);

/* For a process that is about to _exit(): leaves now, whatever references remain, and clears this
 * rank's part of the store. Later calls on the group fail. A failure's listener may call it. */
void group_leave(rocstrap_group *group);
