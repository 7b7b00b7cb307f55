/* Each rank tells rank 0 what it holds, and rank 0 tells all what to do, so the cost is linear.
 *
 * The rounds are merely numbered. If threads make two ranks bring different programs to one round,
 * what they hold differs, and all of those programs are compiled. */
#include "pjrt/agreement.h"

#include "base/file.h"
#include "group/group.h"

#define NOTHING "nothing"
#define LOAD "load"

enum {
	WITHOUT_LIMIT = -1
};

struct round {
	struct pool *pool;
	rocstrap_group *group;
	unsigned number;
};

static const char *key_of(const struct round *round, int rank)
{
	return pool_printf(round->pool, "agreement %u %d", round->number, rank);
}

static int say(const struct round *round, const char *text, rocstrap_error **err)
{
	const char *key = key_of(round, rocstrap_group_rank(round->group));

	if (pool_check(round->pool, err) < 0)
		return -1;
	return group_put(round->group, key, strlen(key), text, strlen(text), err);
}

/* A rank may be busy for long before it compiles. The group notices if it dies or leaves. */
static int hear(const struct round *round, int rank, const char **text, rocstrap_error **err)
{
	const char *key = key_of(round, rank);
	struct group_value value;

	if (pool_check(round->pool, err) < 0)
		return -1;
	if (group_get(round->group, rank, key, strlen(key), WITHOUT_LIMIT, &value, err) < 0)
		return error_prefix(err, "rank %d did not come to compile or load the program",
				    rank);
	*text = pool_strndup(round->pool, value.data, value.size);
	free(value.data);
	return pool_check(round->pool, err);
}

static const char *new_name(struct pool *pool)
{
	struct sha256 hash = sha256_start();
	struct sha256_text name;

	sha256_add_text(&hash, file_unique_name(pool, "compilation"));
	name = sha256_finish(&hash);
	return pool_strdup(pool, name.digits);
}

static int decide(const struct round *round, const char *held, const char **verdict,
		  rocstrap_error **err)
{
	bool all_load = !text_equal(held, NOTHING);

	for (int rank = 1; rank < rocstrap_group_ranks(round->group); rank++) {
		const char *theirs;

		if (hear(round, rank, &theirs, err) < 0)
			return -1;
		if (!text_equal(theirs, held))
			all_load = false;
	}
	*verdict = all_load ? LOAD : new_name(round->pool);
	return say(round, *verdict, err);
}

static int ask(const struct round *round, const char *held, const char **verdict,
	       rocstrap_error **err)
{
	if (rocstrap_group_rank(round->group) == 0)
		return decide(round, held, verdict, err);
	if (say(round, held, err) < 0)
		return -1;
	return hear(round, 0, verdict, err);
}

size_t agreement_ranks(const rocstrap_client *client, size_t devices)
{
	if (!client->membership.group || devices <= 1)
		return 1;
	return rocstrap_group_ranks(client->membership.group);
}

int agreement_reach(const rocstrap_client *client, const struct sha256_text *held,
		    struct agreement *agreement, rocstrap_error **err)
{
	AUTO_POOL(pool);
	struct round round = { pool, client->membership.group,
			       group_next_scope(client->membership.group) };
	const char *verdict;

	*agreement = (struct agreement){ 0 };
	if (ask(&round, held ? held->digits : NOTHING, &verdict, err) < 0)
		return -1;
	agreement->all_load = text_equal(verdict, LOAD);
	if (!agreement->all_load)
		memcpy(agreement->compilation.digits, verdict, strnlen(verdict, SHA256_DIGITS));
	return 0;
}
