#include "pjrt/distributed.h"

#include "group/group.h"
#include "pjrt/client.h"
#include "pjrt/rank_gpus.h"

#define OWN_COUNT "local_participants="

struct key {
	char *bytes;
	size_t size;
};

/* XLA's key for a group of devices says how many of them are the caller's own. Ranks with unequal
 * shares would each use another key, and wait for one another, so that number is left out. */
static void drop_own_count(struct key *key)
{
	char *label = memmem(key->bytes, key->size, OWN_COUNT, strlen(OWN_COUNT));

	if (!label)
		return;

	char *number = label + strlen(OWN_COUNT);
	size_t digits = strspn(number, "0123456789");

	key->size -= digits;
	memmove(number, number + digits, key->size - (size_t)(number - key->bytes));
}

static int scoped_key(struct pool *pool, const struct membership *membership, const char *name,
		      size_t name_size, struct key *key, rocstrap_error **err)
{
	const char *prefix = pool_printf(pool, "client %u: ", membership->scope);
	size_t prefix_size = strlen(prefix);

	key->size = prefix_size + name_size;
	key->bytes = pool_alloc(pool, key->size + 1);
	if (!key->bytes)
		return error_no_memory(err);
	mempcpy(mempcpy(key->bytes, prefix, prefix_size), name, name_size);
	drop_own_count(key);
	return 0;
}

/* XLA ends the key of a rank's own devices with that rank's number. Most others come from rank 0.
 */
static int likely_writer(const rocstrap_group *group, const struct key *key)
{
	const char *slash = memrchr(key->bytes, '/', key->size);
	uint64_t rank;

	if (!slash || !text_to_u64(slash + 1, 10, &rank))
		return 0;
	return rank < (uint64_t)rocstrap_group_ranks(group) ? (int)rank : 0;
}

static void *plugins_error(const pjrt_error_maker *make, int code, const char *message)
{
	return (*make)(code, message, strlen(message));
}

static void free_value(char *data)
{
	free(data);
}

static struct pjrt_key_value hand_over(struct group_value value)
{
	return (struct pjrt_key_value){ value.data, value.size, free_value };
}

static void *get(struct pjrt_key_get *args)
{
	const struct membership *membership = args->user;
	AUTO_ERROR *error = NULL;
	struct group_value value;
	struct key key;
	AUTO_POOL(pool);

	if (scoped_key(pool, membership, args->key, args->key_size, &key, &error) < 0)
		return plugins_error(args->make_error, PJRT_CODE_ABORTED,
				     rocstrap_error_message(error));

	int writer = likely_writer(membership->group, &key);
	if (group_get(membership->group, writer, key.bytes, key.size, args->milliseconds, &value,
		      &error) == 0) {
		args->value = hand_over(value);
		return NULL;
	}

	bool timed_out = rocstrap_error_code(error) == ROCSTRAP_ERROR_NOT_FOUND;
	return plugins_error(args->make_error,
			     timed_out ? PJRT_CODE_DEADLINE_EXCEEDED : PJRT_CODE_ABORTED,
			     rocstrap_error_message(error));
}

static void *try_get(struct pjrt_key_try_get *args)
{
	const struct membership *membership = args->user;
	struct group_value value = { 0 };
	AUTO_ERROR *error = NULL;
	struct key key;
	AUTO_POOL(pool);

	if (scoped_key(pool, membership, args->key, args->key_size, &key, &error) == 0)
		group_try_get(membership->group, likely_writer(membership->group, &key), key.bytes,
			      key.size, &value, &error);
	if (error)
		return plugins_error(args->make_error, PJRT_CODE_ABORTED,
				     rocstrap_error_message(error));
	if (!value.data)
		return plugins_error(args->make_error, PJRT_CODE_NOT_FOUND, "no rank has put it");
	args->value = hand_over(value);
	return NULL;
}

static void *put(struct pjrt_key_put *args)
{
	const struct membership *membership = args->user;
	AUTO_ERROR *error = NULL;
	struct key key;
	AUTO_POOL(pool);

	if (scoped_key(pool, membership, args->key, args->key_size, &key, &error) == 0)
		group_put(membership->group, key.bytes, key.size, args->data, args->size, &error);
	if (error)
		return plugins_error(args->make_error, PJRT_CODE_ABORTED,
				     rocstrap_error_message(error));
	return NULL;
}

int distributed_configure(struct membership *membership, rocstrap_values *options,
			  struct pjrt_client_create *args, rocstrap_error **err)
{
	const rocstrap_group *group = membership->group;

	if (rocstrap_values_set_int(options, "node_id", rocstrap_group_rank(group), err) < 0)
		return -1;
	if (rocstrap_values_set_int(options, "num_nodes", rocstrap_group_ranks(group), err) < 0)
		return -1;
	args->get = get;
	args->get_user = membership;
	args->try_get = try_get;
	args->try_get_user = membership;
	args->put = put;
	args->put_user = membership;
	return 0;
}

int distributed_refuse_cpu(rocstrap_error **err)
{
	return error_set(err, UNSUPPORTED,
			 "Run it in one process, which can have several CPU devices; or use the "
			 "ROCm plugin: `rocstrap install`.",
			 "the CPU plugin cannot span processes");
}

void distributed_explain(rocstrap_group *group, rocstrap_error **err)
{
	rocstrap_error *cause = NULL;

	if (!err || rocstrap_group_check(group, &cause) == 0)
		return;
	error_clear(err);
	error_move(err, &cause);
}

static int create(const rocstrap_context *ctx, const rocstrap_plugin *plugin,
		  const rocstrap_values *options, rocstrap_group *group, rocstrap_client **out,
		  rocstrap_error **err)
{
	AUTO_VALUES(all);

	/* It would ignore the options, and each rank would take itself for the whole job. */
	if (plugin->cpu)
		return distributed_refuse_cpu(err);
	if (options && values_merge(&all, options->list.items, options->list.count, err) < 0)
		return -1;
	/* This also brings the ranks into step. XLA waits only two minutes for one, which loading
	 * ROCm from a busy file server can take. */
	if (rank_gpus_choose(ctx, plugin, group, &all, err) < 0)
		return -1;
	return client_create_in(plugin, &all, group, out, err);
}

int distributed_create_client(const rocstrap_context *ctx, const rocstrap_plugin *plugin,
			      const rocstrap_values *options, rocstrap_group *group,
			      rocstrap_client **out, rocstrap_error **err)
{
	WATCH_MEMORY(err);
	rocstrap_error *error = NULL;

	*out = NULL;
	if (!group)
		return error_set(err, ARGUMENT, NULL, "the group is NULL");
	if (create(ctx, plugin, options, group, out, &error) == 0)
		return 0;
	distributed_explain(group, &error);
	/* The others would wait for this rank's devices. */
	rocstrap_group_abort(group, rocstrap_error_message(error));
	return error_move(err, &error);
}

int rocstrap_client_create_distributed(const rocstrap_plugin *plugin,
				       const rocstrap_values *options, rocstrap_group *group,
				       rocstrap_client **out, rocstrap_error **err)
{
	return distributed_create_client(plugin->ctx, plugin, options, group, out, err);
}
