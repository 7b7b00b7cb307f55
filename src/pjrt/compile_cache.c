#include "pjrt/compile_cache.h"

#include "pjrt/agreement.h"
#include "pjrt/cache_key.h"
#include "pjrt/own_options.h"

int compile_cache_open(struct pool *pool, const rocstrap_plugin *plugin,
		       const rocstrap_values *options, struct cache *cache, rocstrap_error **err)
{
	bool wanted = true;

	*cache = (struct cache){ 0 };
	if (own_option_switch(options, OPTION_CACHE, &wanted, err) < 0)
		return -1;
	if (!wanted)
		return 0;
	if (cache_locate(plugin->ctx, &plugin->store, pool, cache, err) < 0)
		return -1;
	cache->is_on = cache->is_on && cache_prepare(cache);
	return 0;
}

int compile_cache_find(struct pool *pool, const struct compilation *compilation,
		       struct cache_place *place, rocstrap_error **err)
{
	const rocstrap_client *client = compilation->options.client;
	const rocstrap_plugin *plugin = client->plugin;
	size_t devices = placement_device_count(&compilation->options.placement);

	*place = (struct cache_place){ .spans_ranks = agreement_ranks(client, devices) > 1 };
	cache_key_watch(plugin);
	if (compile_cache_open(pool, plugin, compilation->options.values, &place->cache, err) < 0)
		return -1;
	if (!place->cache.is_on)
		return 0;
	if (cache_key_make(compilation, &place->key, err) < 0)
		return -1;
	if (*place->key.digits)
		place->client = client;
	return 0;
}

/* Whoever asks for the code objects needs the compiler to run. */
static bool wants_code_objects(const rocstrap_client *client)
{
	return getenv(KEEP_FILES_VARIABLE) && !text_equal(client->platform, "cpu");
}

/* Empty if there is no entry. */
static struct proto read_entry(struct cache_place *place, struct pool *pool)
{
	struct proto entry = { 0 };

	if (!place->client || wants_code_objects(place->client))
		return entry;
	entry.data = cache_get(&place->cache, pool, &place->key, &entry.size);
	if (!entry.data || !place->spans_ranks)
		return entry;
	if (entry.size <= SHA256_DIGITS)
		return (struct proto){ 0 };
	memcpy(place->compilation.digits, entry.data, SHA256_DIGITS);
	return (struct proto){ entry.data + SHA256_DIGITS, entry.size - SHA256_DIGITS };
}

/* NULL if the plugin refuses the code. */
static void *load_entry(const rocstrap_client *client, struct proto code)
{
	PJRT_ARGS(pjrt_deserialize, args);

	args->client = client->handle;
	args->data = (const void *)code.data;
	args->size = code.size;
	if (pjrt_call(client->api, PJRT_EXECUTABLE_DESERIALIZE_AND_LOAD, args, NULL) < 0)
		return NULL;
	return args->loaded;
}

static struct sha256_text name_held(const struct cache_place *place,
				    const struct compilation *compilation)
{
	struct sha256 hash = sha256_start();

	sha256_add_text(&hash, place->compilation.digits);
	sha256_add_field(&hash, compilation->program->code, compilation->program->size);
	return sha256_finish(&hash);
}

/* Gives up *loaded unless every rank has its like. A rank whose cache is off takes part too. */
static int agree_with_ranks(struct cache_place *place, const struct compilation *compilation,
			    void **loaded, rocstrap_error **err)
{
	const rocstrap_client *client = compilation->options.client;
	struct sha256_text held = name_held(place, compilation);
	struct agreement agreement;
	int result = agreement_reach(client, *loaded ? &held : NULL, &agreement, err);

	if (agreement.all_load)
		return result;
	pjrt_destroy(client->api, PJRT_LOADED_EXECUTABLE_DESTROY, *loaded);
	*loaded = NULL;
	place->compilation = agreement.compilation;
	return result;
}

int compile_cache_load(struct cache_place *place, const struct compilation *compilation,
		       struct pool *pool, struct proto *code, void **loaded, rocstrap_error **err)
{
	struct proto entry = read_entry(place, pool);

	*loaded = entry.data ? load_entry(place->client, entry) : NULL;
	if (place->spans_ranks && agree_with_ranks(place, compilation, loaded, err) < 0)
		return -1;
	if (*loaded)
		*code = entry;
	return 0;
}

static void put_with_name(const struct cache_place *place, const void *code, size_t size)
{
	AUTO_POOL(pool);
	char *entry = pool_alloc(pool, SHA256_DIGITS + size);

	if (!entry)
		return;
	memcpy(entry, place->compilation.digits, SHA256_DIGITS);
	memcpy(entry + SHA256_DIGITS, code, size);
	cache_put(&place->cache, &place->key, entry, SHA256_DIGITS + size);
}

void compile_cache_save(const struct cache_place *place, void *executable)
{
	PJRT_ARGS(pjrt_serialize, args);

	if (!place->client || !cache_is_writable(&place->cache))
		return;
	args->executable = executable;
	if (pjrt_call(place->client->api, PJRT_EXECUTABLE_SERIALIZE, args, NULL) < 0)
		return;
	if (place->spans_ranks)
		put_with_name(place, args->data, args->size);
	else
		cache_put(&place->cache, &place->key, args->data, args->size);
	if (args->release)
		args->release(args->owner);
}
