/* A rank's report is its machine's name, a newline, and the KFD nodes of the GPUs that it sees, in
 * HIP's order. Its answer is a list of HIP's indices, perhaps with APART after it, or else REFUSAL
 * and a message. */
#include "pjrt/rank_gpus.h"

#include "base/file.h"
#include "gpu/gpus.h"
#include "gpu/share.h"
#include "group/group.h"

#include <sys/param.h>
#include <unistd.h>

#define OPTION "visible_devices"
#define ISLAND_OPTION "partition_index"
#define APART "apart"
#define REFUSAL "!"
#define BOOT_ID "/proc/sys/kernel/random/boot_id"

enum {
	MOST_KFD_NODES = 65536,
	NAME_BYTES = 256,
};

struct exchange {
	struct pool *pool;
	rocstrap_group *group;
	unsigned scope;
};

struct report {
	int rank;
	const char *machine;
	number_list nodes;
	number_list taken;
};

static const char *key_of(const struct exchange *exchange, const char *kind, int rank)
{
	return pool_printf(exchange->pool, "gpus/%u/%s/%d", exchange->scope, kind, rank);
}

static int send_text(const struct exchange *exchange, const char *kind, int rank, const char *text,
		     rocstrap_error **err)
{
	const char *key = key_of(exchange, kind, rank);

	if (pool_check(exchange->pool, err) < 0)
		return -1;
	return group_put(exchange->group, key, strlen(key), text, strlen(text), err);
}

static int await_text(const struct exchange *exchange, int writer, const char *kind, int rank,
		      const char **text, rocstrap_error **err)
{
	const char *key = key_of(exchange, kind, rank);
	struct group_value value;

	if (pool_check(exchange->pool, err) < 0)
		return -1;
	if (group_get(exchange->group, writer, key, strlen(key), -1, &value, err) < 0)
		return -1;
	*text = pool_strndup(exchange->pool, value.data, value.size);
	free(value.data);
	return pool_check(exchange->pool, err);
}

/* Containers on one machine differ in their host names, and share its boot id. Slurm may also
 * divide a machine into several nodes. */
static const char *machine_name(const rocstrap_context *ctx, struct pool *pool)
{
	const char *node = context_variable(ctx, "SLURMD_NODENAME");
	char host[NAME_BYTES] = "";
	char *id;
	size_t size;

	if (file_read(pool, BOOT_ID, NAME_BYTES, &id, &size, NULL) < 0) {
		gethostname(host, sizeof host - 1);
		id = host;
	}
	return pool_printf(pool, "%s %s", text_trim(pool, id), node ? node : "");
}

/* Loading the plugin may have changed the masks, so this reads the process's own, as HIP does. */
static int list_nodes(const rocstrap_plugin *plugin, struct pool *pool, string_list *nodes,
		      rocstrap_error **err)
{
	AUTO_GPUS *gpus = NULL;
	gpu_selection visible;
	rocstrap_context *ctx;
	int result;

	if (rocstrap_context_new(&ctx, err) < 0)
		return -1;
	ctx->sysroot = plugin->ctx->sysroot;
	result = rocstrap_gpus_scan(ctx, &gpus, err);
	rocstrap_context_free(ctx);
	if (result < 0)
		return -1;
	visible = gpus_visible(pool, gpus);
	FOR_EACH(gpu, visible)
		list_addf(pool, nodes, "%d", (*gpu)->node);
	return 0;
}

static int read_report(const struct exchange *exchange, int rank, struct report *report,
		       rocstrap_error **err)
{
	struct pool *pool = exchange->pool;
	const char *text;
	const char *end;
	string_list words;

	if (await_text(exchange, rank, "seen", rank, &text, err) < 0)
		return -1;
	end = strchrnul(text, '\n');
	words = text_split(pool, end, LIST_SEPARATORS);
	*report = (struct report){ .rank = rank, .machine = pool_strndup(pool, text, end - text) };
	FOR_EACH(word, words) {
		uint64_t node;

		if (!text_to_u64(*word, 10, &node) || node >= MOST_KFD_NODES)
			return error_set(err, FORMAT, "Run the same rocstrap on every rank.",
					 "rank %d's list of its GPUs is malformed", rank);
		ARRAY_ADD(pool, &report->nodes, (int)node);
	}
	return pool_check(pool, err);
}

static int by_machine_and_rank(const void *left, const void *right)
{
	const struct report *a = left;
	const struct report *b = right;
	int order = strcmp(a->machine, b->machine);

	return order ? order : a->rank - b->rank;
}

/* XLA compiles only for a job in which all ranks have as many GPUs, and all islands as many ranks.
 * An island is a machine, unless each rank is told to be its own. */
struct verdict {
	const char *refusal;
	size_t gpus_each;
	size_t ranks_per_machine;
	bool apart;
};

/* Fills `taken` in the reports of one machine, and adds to the verdict. */
static int deal_machine(struct pool *pool, struct report *reports, size_t count,
			struct verdict *verdict, rocstrap_error **err)
{
	struct gpu_claim *claims = pool_alloc(pool, count * sizeof *claims);

	if (!claims)
		return error_no_memory(err);
	for (size_t i = 0; i < count; i++)
		claims[i].seen = reports[i].nodes;
	if (gpus_share(pool, claims, count, err) < 0)
		return -1;
	if (verdict->ranks_per_machine && verdict->ranks_per_machine != count)
		verdict->apart = true;
	verdict->ranks_per_machine = count;
	for (size_t i = 0; i < count; i++) {
		reports[i].taken = claims[i].taken;
		if (!claims[i].seen.count)
			continue;
		verdict->gpus_each = MIN(verdict->gpus_each, claims[i].taken.count);
		if (!claims[i].taken.count && !verdict->refusal)
			verdict->refusal =
				pool_printf(pool,
					    REFUSAL "no GPU is left for rank %d: its machine has "
						    "%zu ranks, and it sees %zu of the GPUs there",
					    reports[i].rank, count, claims[i].seen.count);
	}
	return 0;
}

static const char *answer_for(struct pool *pool, const struct report *report,
			      const struct verdict *verdict)
{
	string_list words = { 0 };

	if (verdict->refusal)
		return verdict->refusal;
	for (size_t i = 0; i < MIN(report->taken.count, verdict->gpus_each); i++)
		list_addf(pool, &words, "%d", report->taken.items[i]);
	if (verdict->apart)
		list_add(pool, &words, APART);
	return list_join(pool, &words, ",");
}

/* The job has paid for those GPUs, and nothing else would show that it does not use them. */
static void warn_of_idle_gpus(const rocstrap_context *ctx, const struct report *reports,
			      size_t count, const struct verdict *verdict)
{
	size_t dealt = 0;
	size_t used = 0;

	for (size_t i = 0; i < count; i++) {
		dealt += reports[i].taken.count;
		used += MIN(reports[i].taken.count, verdict->gpus_each);
	}
	if (verdict->refusal || used == dealt)
		return;
	context_notify(ctx, ROCSTRAP_WARNING,
		       "the ranks take only %zu of the %zu GPUs that they see, since XLA needs the "
		       "same number on each and one has only %zu; to use all, start one rank for "
		       "each GPU",
		       used, dealt, verdict->gpus_each);
}

/* Rank 0's part. */
static int deal(const rocstrap_context *ctx, const struct exchange *exchange, rocstrap_error **err)
{
	size_t count = rocstrap_group_ranks(exchange->group);
	struct report *reports = pool_alloc(exchange->pool, count * sizeof *reports);
	struct verdict verdict = { .gpus_each = SIZE_MAX };

	if (!reports)
		return error_no_memory(err);
	for (size_t rank = 0; rank < count; rank++)
		if (read_report(exchange, (int)rank, &reports[rank], err) < 0)
			return -1;
	qsort(reports, count, sizeof *reports, by_machine_and_rank);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && text_equal(reports[end].machine, reports[first].machine))
			end++;
		if (deal_machine(exchange->pool, reports + first, end - first, &verdict, err) < 0)
			return -1;
	}
	warn_of_idle_gpus(ctx, reports, count, &verdict);
	for (size_t i = 0; i < count; i++) {
		const char *answer = answer_for(exchange->pool, &reports[i], &verdict);

		if (send_text(exchange, "taken", reports[i].rank, answer, err) < 0)
			return -1;
	}
	return 0;
}

static int apply_answer(struct pool *pool, const char *answer, int rank, size_t seen,
			rocstrap_values *options, rocstrap_error **err)
{
	const char *refusal = text_after(answer, REFUSAL);
	string_list words = text_split(pool, answer, ",");
	ARRAY(int64_t) indices = { 0 };

	if (refusal)
		return error_set(
			err, NO_GPU,
			"Two ranks cannot share a GPU. Start fewer on each machine, or give "
			"each its own, as `srun --gpus-per-task=1` does.",
			"%s", refusal);
	FOR_EACH(word, words) {
		uint64_t index;

		if (text_to_u64(*word, 10, &index))
			ARRAY_ADD(pool, &indices, (int64_t)index);
	}
	if (pool_check(pool, err) < 0)
		return -1;
	if (list_has(&words, APART) && !values_find(options, ISLAND_OPTION) &&
	    rocstrap_values_set_int(options, ISLAND_OPTION, rank, err) < 0)
		return -1;
	if (indices.count == seen)
		return 0;
	return rocstrap_values_set_ints(options, OPTION, indices.items, indices.count, err);
}

int rank_gpus_choose(const rocstrap_context *ctx, const rocstrap_plugin *plugin,
		     rocstrap_group *group, rocstrap_values *options, rocstrap_error **err)
{
	AUTO_POOL(pool);
	struct exchange exchange = { pool, group, group_next_scope(group) };
	int rank = rocstrap_group_rank(group);
	string_list nodes = { 0 };
	const char *report;
	const char *answer;

	/* A rank that has chosen for itself claims nothing, but rank 0 still waits to hear so. */
	if (!values_find(options, OPTION) && list_nodes(plugin, pool, &nodes, err) < 0)
		return -1;
	report = pool_printf(pool, "%s\n%s", machine_name(plugin->ctx, pool),
			     list_join(pool, &nodes, ","));
	if (send_text(&exchange, "seen", rank, report, err) < 0)
		return -1;
	if (rank == 0 && deal(ctx, &exchange, err) < 0)
		return -1;
	if (await_text(&exchange, 0, "taken", rank, &answer, err) < 0)
		return -1;
	return apply_answer(pool, answer, rank, nodes.count, options, err);
}
