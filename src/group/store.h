/* Where a group keeps its keys: a folder, a launcher's service, or a host's callbacks. The group
 * adds the roll call, the waiting and the watch over the ranks, so a store only stores. */
#pragma once

#include "base/context.h"

enum {
	GROUP_MOST_RANKS = 65536,
	GROUP_MOST_VALUE_BYTES = 256 << 20,
	/* A store's keys are at most this long, and hold only a-z, 0-9 and '-'. */
	STORE_KEY_LENGTH = 48,
};

/* Any bytes. `data` is NULL if there is no value. Otherwise it is from malloc(), even for none. */
struct group_value {
	char *data;
	size_t size;
};

/* Several threads call these at once. Each returns 0, or -1 with an error. A store starts empty,
 * and serves one group. */
struct group_store_calls {
	/* Looks once. An absent key is no error, and leaves value->data NULL. */
	int (*try_get)(void *store, const char *key, struct group_value *value,
		       rocstrap_error **err);
	/* In place of try_get, for a store that keeps each rank's keys apart: looks only among
	 * those that `writer` has put. */
	int (*try_get_from)(void *store, int writer, const char *key, struct group_value *value,
			    rocstrap_error **err);
	/* If the key is taken, it may keep either value or fail. */
	int (*put)(void *store, const char *key, const void *data, size_t size,
		   rocstrap_error **err);
	/* Releases the store. */
	void (*close)(void *store);

	/* The rest are optional. */

	/* As try_get, after waiting at most that long for the key. Without it, the group polls. */
	int (*get)(void *store, const char *key, int milliseconds, struct group_value *value,
		   rocstrap_error **err);
	/* Sets a key that only this rank writes, again and again. Readers may miss it meanwhile.
	 * Without it, each sign of life takes a new key. */
	int (*replace)(void *store, const char *key, const void *data, size_t size,
		       rocstrap_error **err);
	/* Rank 0 calls it repeatedly while it waits for the others to come. */
	int (*admit)(void *store, rocstrap_error **err);
};

struct group_store {
	const struct group_store_calls *calls;
	void *state; /* the first argument of each call */
};

/* Fails with ARGUMENT unless a group can have so many ranks, and `rank` is one of them. */
int group_check_rank(int rank, int ranks, rocstrap_error **err);
/* Makes a group over `store`, and waits until every rank has come. The group closes the store, also
 * if this fails. Fails as rocstrap_group_from_callbacks() does. */
int group_form(const rocstrap_context *ctx, struct group_store store, int rank, int ranks,
	       rocstrap_group **out, rocstrap_error **err);
