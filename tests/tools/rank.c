/* One rank of a launcher's job, for the tests of launchers: `rank ACTION [ARGUMENT]`.
 *
 *   describe      prints what the variables say of the launcher
 *   exchange TAG  trades values of many sizes with every rank
 *   stay SECONDS  waits, so that the ranks must see each other's signs of life
 *   freeze RANK   has that rank stop dead, while the others wait for it
 *   gpus SYSROOT  prints the PCI addresses of the GPUs that it takes
 *
 * The ranks meet through $RENDEZVOUS if that is set.
 */
#include "gpu/gpus.h"
#include "group/group.h"
#include "group/launcher.h"
#include "pjrt/rank_gpus.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* Around the pieces of Hydra and of Slurm. */
static const size_t sizes[] = { 0, 1, 480, 481, 32768, 100000 };

static int describe(const rocstrap_context *ctx, rocstrap_error **err)
{
	static const char *const services[] = { "none", "pmi2", "pmix" };
	struct launcher launcher;
	AUTO_POOL(pool);

	if (launcher_read(ctx, pool, &launcher, err) < 0)
		return -1;
	if (launcher.name)
		printf("%s: %d of %d, job %s, %s\n", launcher.name, launcher.rank, launcher.ranks,
		       launcher.job ? launcher.job : "unnamed", services[launcher.service]);
	return 0;
}

static char *value_of(struct pool *pool, const char *tag, int rank, size_t size)
{
	char *data = pool_alloc(pool, size + 1);

	for (size_t i = 0; i < size; i++)
		data[i] = (char)(i + i / 251 + rank + *tag);
	return data;
}

static const char *key_of(struct pool *pool, int rank, size_t size)
{
	return pool_printf(pool, "devices=2:[0,1]; rank %d; size %zu", rank, size);
}

static int check_value(rocstrap_group *group, const char *tag, int writer, size_t size,
		       rocstrap_error **err)
{
	AUTO_POOL(pool);
	const char *key = key_of(pool, writer, size);
	struct group_value value;

	/* As with most of XLA's keys, the reader does not know the writer. */
	if (group_get(group, 0, key, strlen(key), -1, &value, err) < 0)
		return -1;

	bool right = value.size == size &&
		     memcmp(value.data, value_of(pool, tag, writer, size), size) == 0;
	free(value.data);
	return right ? 0 : error_set(err, FORMAT, NULL, "'%s' has a wrong value", key);
}

static int exchange(rocstrap_group *group, const char *tag, rocstrap_error **err)
{
	int rank = rocstrap_group_rank(group);
	int ranks = rocstrap_group_ranks(group);
	AUTO_POOL(pool);

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const char *key = key_of(pool, rank, sizes[i]);
		const char *data = value_of(pool, tag, rank, sizes[i]);

		if (group_put(group, key, strlen(key), data, sizes[i], err) < 0)
			return -1;
		for (int writer = 0; writer < ranks; writer++)
			if (check_value(group, tag, writer, sizes[i], err) < 0)
				return -1;
	}
	printf("%s %d of %d\n", tag, rank, ranks);
	return 0;
}

static int print_gpus(rocstrap_context *ctx, rocstrap_group *group, const char *sysroot,
		      rocstrap_error **err)
{
	AUTO_GPUS *gpus = NULL;
	gpu_selection taken = { 0 };
	string_list addresses = { 0 };
	AUTO_VALUES(options);
	AUTO_POOL(pool);

	if (rocstrap_context_set(ctx, "sysroot", sysroot, err) < 0)
		return -1;
	if (rank_gpus_choose(ctx, &(rocstrap_plugin){ .ctx = ctx }, group, &options, err) < 0)
		return -1;
	if (rocstrap_gpus_scan(ctx, &gpus, err) < 0)
		return -1;
	if (!values_find(&options, "visible_devices"))
		taken = gpus_visible(pool, gpus);
	else if (gpus_choose(pool, gpus, options.texts.items[options.texts.count - 1], &taken,
			     err) < 0)
		return -1;
	FOR_EACH(gpu, taken)
		list_add(pool, &addresses, (*gpu)->pci);
	if (values_find(&options, "partition_index"))
		list_add(pool, &addresses, "apart");
	printf("%d %s\n", rocstrap_group_rank(group), list_join(pool, &addresses, " "));
	return 0;
}

static int act(rocstrap_context *ctx, rocstrap_group *group, const char *action,
	       const char *argument, rocstrap_error **err)
{
	uint64_t number = 0;

	text_to_u64(argument, 10, &number);
	if (text_equal(action, "exchange"))
		return exchange(group, argument, err);
	if (text_equal(action, "gpus"))
		return print_gpus(ctx, group, argument, err);
	if (text_equal(action, "stay"))
		sleep(number);
	if (text_equal(action, "freeze") && rocstrap_group_rank(group) == (int)number)
		raise(SIGSTOP);
	return rocstrap_group_barrier(group, err);
}

static int serve(rocstrap_context *ctx, const char *action, const char *argument,
		 rocstrap_error **err)
{
	rocstrap_group *group;
	int result;

	if (text_equal(action, "describe"))
		return describe(ctx, err);
	if (group_from_launcher(ctx, context_variable(ctx, "RENDEZVOUS"), &group, err) < 0)
		return -1;
	result = act(ctx, group, action, argument, err);
	if (result == 0)
		result = rocstrap_group_barrier(group, err);
	rocstrap_group_free(group);
	return result;
}

static void print_notice(void *user, int severity, const char *message)
{
	(void)user;
	(void)severity;
	fprintf(stderr, "%s\n", message);
}

int main(int count, char **words)
{
	AUTO_ERROR *error = NULL;
	rocstrap_context *ctx;

	if (count < 2 || rocstrap_context_new(&ctx, &error) < 0)
		return 2;
	rocstrap_context_listen(ctx, print_notice, NULL);
	serve(ctx, words[1], count > 2 ? words[2] : "", &error);
	rocstrap_context_free(ctx);
	if (!error)
		return 0;
	fprintf(stderr, "%s\n%s\n", rocstrap_error_message(error), rocstrap_error_remedy(error));
	return 1;
}
