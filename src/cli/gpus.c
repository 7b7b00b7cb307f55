#include "gpu/gpus.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "gpu/target.h"

static json_t *gpu_json(const rocstrap_gpu *gpu)
{
	return json_pack("{so so so so so so so so so so so so si si so so so so}", "pci", json_text(gpu->pci), "gfx",
			 json_text(gpu->gfx), "effective_gfx", json_text(gpu->effective_gfx), "family",
			 json_text(gpu->family), "name", json_text(gpu->name), "uuid", json_text(gpu->uuid),
			 "compute_units", json_known(gpu->compute_units), "memory_bytes", json_known(gpu->memory_bytes),
			 "integrated", gpu->integrated < 0 ? json_null() : json_boolean(gpu->integrated), "render_node",
			 json_text(gpu->render_node), "hip_index", json_known(gpu->hip_index), "reason",
			 json_text(gpu->reason), "partition", gpu->partition, "partitions", gpu->partitions,
			 "compute_partition", json_text(gpu->compute_partition), "memory_partition",
			 json_text(gpu->memory_partition), "node", json_known(gpu->node), "driver",
			 json_text(gpu->driver));
}

static const char *describe(struct pool *pool, const rocstrap_gpu *gpu)
{
	const struct target *target = target_find(gpu->gfx);
	string_list words = { 0 };

	if (gpu->name || target)
		list_addf(pool, &words, gpu->name ? "%s" : "(%s)", gpu->name ? gpu->name : target->hardware);
	if (gpu->integrated > 0)
		list_add(pool, &words, "APU");
	if (gpu->partitions > 1)
		list_addf(pool, &words, "partition %d of %d", gpu->partition + 1, gpu->partitions);
	return words.count ? list_join(pool, &words, ", ") : NULL;
}

static void print_table(struct cli *cli, const rocstrap_gpus *gpus)
{
	struct pool *pool = cli->pool;
	struct table table = table_new(pool, "HIP|TARGET|PCI|CUS|MEMORY|NAME");
	string_list reasons = { 0 };

	FOR_EACH(gpu, gpus->list) {
		table_add(&table, gpu->hip_index < 0 ? NULL : pool_printf(pool, "%d", gpu->hip_index));
		table_add(&table,
			  text_equal(gpu->gfx, gpu->effective_gfx)
				  ? gpu->gfx
				  : pool_printf(pool, "%s as %s", gpu->gfx ? gpu->gfx : "?", gpu->effective_gfx));
		table_add(&table, gpu->pci);
		table_add(&table, gpu->compute_units < 0 ? NULL : pool_printf(pool, "%d", gpu->compute_units));
		table_add(&table, gpu->memory_bytes < 0
					  ? NULL
					  : pool_printf(pool, "%.1f GiB", (double)gpu->memory_bytes / (1 << 30)));
		table_add(&table, describe(pool, gpu));
		list_add_new(pool, &reasons, gpu->reason);
	}
	table_print(&table, cli->out, "");
	FOR_EACH(reason, reasons) {
		const rocstrap_gpu *last = NULL;
		size_t count = 0;

		FOR_EACH(gpu, gpus->list)
			if (text_equal(gpu->reason, *reason) && ++count)
				last = gpu;
		if (last)
			fprintf(cli->out, "HIP would not see %s: %s\n",
				count > 1 ? pool_printf(pool, "%zu GPUs", count) : gpu_label(pool, last), *reason);
	}
}

static void warn_of_unknown_targets(struct cli *cli, const rocstrap_gpus *gpus)
{
	string_list unknown = { 0 };

	FOR_EACH(gpu, gpus->list)
		if (!target_find(gpu->gfx))
			list_add_new(cli->pool, &unknown, gpu->gfx);
	if (unknown.count)
		context_notify(cli->ctx, ROCSTRAP_WARNING,
			       "this rocstrap does not know %s, and assumes that a current HIP does",
			       list_join(cli->pool, &unknown, ", "));
}

static int run(struct cli *cli, rocstrap_error **err)
{
	AUTO_GPUS *gpus = NULL;
	json_t *list;

	if (rocstrap_gpus_scan(cli->ctx, &gpus, err) < 0)
		return -1;
	cli->status = !gpus_by_hip_index(gpus, 0);
	if (cli->quiet && !cli->json)
		return 0;
	warn_of_unknown_targets(cli, gpus);
	if (!cli->json) {
		if (gpus->list.count)
			print_table(cli, gpus);
		else
			fprintf(cli->log, "No GPU: %s.\n", gpus_explain_none(cli->pool, gpus));
		return 0;
	}
	list = json_array();
	FOR_EACH(gpu, gpus->list)
		json_array_append_new(list, gpu_json(gpu));
	return output_json(cli, json_pack("{so sb}", "gpus", list, "wsl", gpus->wsl), err);
}

static const struct flag flags[] = {
	{ "quiet", NULL, "Print nothing; the exit status is the answer", 'q', NULL },
	{ 0 },
};

const struct command gpus_command = {
	.details = "Reads sysfs and loads no ROCm code. Exits with 0 if a HIP program would see at least one GPU.",
	.flags = { flags, sysroot_flag, json_flag },
	.run = run,
};
