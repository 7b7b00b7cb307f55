#include "cli/commands.h"
#include "cli/output.h"
#include "publish/collect.h"

struct gc_options {
	bool dry_run;
	bool whole_cache;
};

static json_t *collected_json(const struct collected *collected)
{
	json_t *result = json_object();

	json_object_set_new(result, "freed_bytes", json_integer((json_int_t)collected->bytes));
	json_object_set_new(result, "wheels", json_integer((json_int_t)collected->wheels));
	json_object_set_new(result, "downloads", json_integer((json_int_t)collected->downloads));
	json_object_set_new(result, "views", json_integer((json_int_t)collected->views));
	json_object_set_new(result, "cache_entries",
			    json_integer((json_int_t)collected->cache_entries));
	return result;
}

static int run(struct cli *cli, rocstrap_error **err)
{
	const struct gc_options *options = cli->options;
	AUTO_TRANSACTION(transaction);
	struct collected collected;

	if (transaction_open_to_delete(cli->ctx, cli->pool, &transaction, err) < 0)
		return -1;
	if (collect_garbage(&transaction, options->dry_run, &collected, err) < 0)
		return -1;
	if (collect_cache(&transaction, options->whole_cache, options->dry_run, &collected, err) <
	    0)
		return -1;

	if (cli->json)
		return output_json(cli, collected_json(&collected), err);
	fprintf(cli->out,
		"%s %s (unused wheels: %zu, unfinished downloads: %zu, stale views: %zu, cache "
		"entries: %zu)\n",
		options->dry_run ? "Would free" : "Freed", text_size(cli->pool, collected.bytes),
		collected.wheels, collected.downloads, collected.views, collected.cache_entries);
	return 0;
}

static const struct flag flags[] = {
	{ "dry-run", NULL, "Only say how much it would free", FIELD(struct gc_options, dry_run),
	  .letter = 'n' },
	{ "cache", NULL, "Empty the cache of compiled programs, instead of only trimming it",
	  FIELD(struct gc_options, whole_cache) },
	{ 0 },
};

const struct command gc_command = {
	.details = "Removes no environment, and nothing that a running install needs.",
	.flags = { flags, json_flag },
	.options_size = sizeof(struct gc_options),
	.run = run,
};
