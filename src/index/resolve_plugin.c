/* Choosing a plugin: for an SDK, for a ROCm that is here already, or for the CPU. */
#include "base/plugin_package.h"
#include "index/built_for.h"
#include "index/python_tool.h"
#include "index/resolver.h"
#include "net/trust.h"

enum {
	OLDEST_MAJOR = 6,
	TOOL_ATTEMPTS_MAX = 12,
};

static int newest_plugin_first(const void *left, const void *right)
{
	const struct wheel *a = *(struct wheel *const *)left;
	const struct wheel *b = *(struct wheel *const *)right;
	int order = version_compare_public(&b->version, &a->version);

	if (order == 0)
		order = b->plugin_major - a->plugin_major;
	if (order == 0 && a->built_for_known && b->built_for_known)
		order = version_compare(&b->built_for, &a->built_for);
	if (order != 0 || a == b)
		return order;
	/* A page's wheels lie in one array, which is in order of preference. */
	return a < b ? -1 : 1;
}

static bool fits_named_release(const struct wheel *plugin, const struct version *named)
{
	if (!named)
		return true;
	/* The plugin's name says its major, and that has been compared already. */
	if (!plugin->built_for_known)
		return named->parts == 1;
	return version_matches(named, &plugin->built_for);
}

static bool fits_system(const struct wheel *plugin, const rocstrap_rocm *system)
{
	struct version installed;
	AUTO_POOL(scratch);

	if (!system || !system->version || !version_parse(scratch, system->version, &installed))
		return true;
	if (plugin->plugin_major != installed.release[0])
		return false;
	return !plugin->built_for_known || release_fits(&plugin->built_for, &installed);
}

static bool built_for_suits(const struct selection *selection, const struct wheel *plugin,
			    const struct version *sdk)
{
	/* One on the Python index says "ROCm:unknown". Whoever asks for its release gets it with
	 * the newest SDK of its major, and the install then checks that it finds its libraries. */
	if (sdk && !plugin->built_for_known)
		return selection->channel == CHANNEL_PYPI && selection->jax;
	if (sdk)
		return version_same_build(&plugin->built_for, sdk);
	return fits_named_release(plugin, selection->rocm) &&
	       fits_system(plugin, selection->system);
}

/* 0 if any major will do. */
static int64_t wanted_major(const struct resolver *resolver, const struct version *sdk)
{
	struct version release;

	if (sdk)
		return sdk->release[0];
	if (selection_release(resolver->pool, resolver->selection, &release))
		return release.release[0];
	return 0;
}

static bool jax_suits(const struct resolver *resolver, const struct version *jax)
{
	const struct selection *selection = resolver->selection;
	bool finals_only = resolver_is_stable(resolver) || selection->channel == CHANNEL_PYPI;
	bool wants_prerelease = selection->jax && !version_is_final(selection->jax);

	if (!version_matches(selection->jax, jax))
		return false;
	return version_is_final(jax) || wants_prerelease || !finals_only;
}

static int ask_judge(struct resolver *resolver, const struct wheel *plugin, bool *accepted,
		     rocstrap_error **err)
{
	struct plugin_veto *veto = resolver->veto;
	const char *objection = NULL;

	if (veto->judge &&
	    veto->judge(veto->user, resolver->selection, plugin, &objection, err) < 0)
		return -1;
	*accepted = !objection;
	if (objection) {
		list_add(resolver->pool, &veto->rejected, plugin->filename);
		list_add(resolver->pool, &resolver->objections, objection);
	}
	return 0;
}

/* The checks come in the order of their cost: the file's name, its metadata, and then the judge. */
static int first_suitable(struct resolver *resolver, const offer_list *plugins,
			  const struct version *sdk, const struct wheel **chosen,
			  rocstrap_error **err)
{
	int64_t major = wanted_major(resolver, sdk);

	*chosen = NULL;
	FOR_EACH(offer, *plugins) {
		struct wheel *plugin = *offer;
		bool accepted;

		if (major && plugin->plugin_major != major)
			continue;
		if (!jax_suits(resolver, &plugin->version))
			continue;
		if (list_has(&resolver->veto->rejected, plugin->filename))
			continue;
		if (built_for_read(&resolver->session->http, plugin, err) < 0)
			return -1;
		if (resolver->known_fits_only && !plugin->built_for_known)
			continue;
		if (!built_for_suits(resolver->selection, plugin, sdk))
			continue;
		if (ask_judge(resolver, plugin, &accepted, err) < 0)
			return -1;
		if (accepted) {
			*chosen = plugin;
			break;
		}
	}
	return 0;
}

/* A plugin that does not say which ROCm it is for costs a download to try, and one that then loads
 * may still call what the system's ROCm lacks. */
static bool prefers_known_fits(const struct resolver *resolver, const struct version *sdk)
{
	const rocstrap_rocm *system = resolver->selection->system;

	return !sdk && system && system->version;
}

int resolver_pick_plugin(struct resolver *resolver, offer_list *plugins, const struct version *sdk,
			 const struct wheel **chosen, rocstrap_error **err)
{
	ARRAY_SORT(plugins, newest_plugin_first);
	resolver->known_fits_only = prefers_known_fits(resolver, sdk);
	if (first_suitable(resolver, plugins, sdk, chosen, err) < 0)
		return -1;
	if (*chosen || !resolver->known_fits_only)
		return 0;
	resolver->known_fits_only = false;
	return first_suitable(resolver, plugins, sdk, chosen, err);
}

/* The oldest wheel of the project that pip or uv has found, or NULL. */
static const struct wheel *oldest_via_tool(const struct resolver *resolver, const char *project)
{
	const struct wheel *oldest = NULL;

	FOR_EACH(found, resolver->veto->answers.found)
		if (text_equal((*found)->name, project))
			oldest = *found;
	return oldest;
}

/* Such as "jax-rocm7-pjrt==0.9.*,<0.9.2". */
static const char *requirement_for(const struct resolver *resolver, const char *project,
				   const struct wheel *below)
{
	const struct version *jax = resolver->selection->jax;
	struct pool *pool = resolver->pool;
	string_list limits = { 0 };

	if (jax && resolver->selection->kind != SELECT_CPU) {
		bool is_prefix = version_is_final(jax) && jax->post < 0;

		list_addf(pool, &limits, "==%s%s", jax->text, is_prefix ? ".*" : "");
	}
	if (below)
		list_addf(pool, &limits, "<%s", below->version.text);
	return pool_printf(pool, "%s%s", project, list_join(pool, &limits, ","));
}

/* Whoever asks again has passed over all of these, and each takes about 140 MB. */
static void discard_downloads(const struct tool_answers *answers)
{
	FOR_EACH(found, answers->found)
		if ((*found)->built_for_read)
			python_tool_discard(*found);
}

/* Asks pip or uv for the newest version below those that it has found already. */
static int ask_tool(struct resolver *resolver, const char *project, rocstrap_error **err)
{
	struct tool_answers *answers = &resolver->veto->answers;
	struct session *session = resolver->session;
	struct pool *pool = resolver->pool;
	const struct wheel *oldest = oldest_via_tool(resolver, project);
	struct tool_request request = {
		.requirement = requirement_for(resolver, project, oldest),
		/* Most of the plugins that are fetched for a system's ROCm do not fit it. */
		.uncached = resolver->selection->system != NULL,
	};
	struct wheel *wheel = pool_alloc(pool, sizeof *wheel);
	const char *complaint;
	bool usable;

	discard_downloads(answers);
	if (python_tool_find(session, &request, wheel, &complaint, err) < 0)
		return -1;
	/* uv reads an index over plain HTTP unasked, and then its hash proves nothing. */
	if (wheel->url && http_need_trust(&session->http, wheel->url, err) < 0)
		return -1;
	usable = wheel->url && !wheel_is_placeholder(wheel);
	if (usable)
		ARRAY_ADD(pool, &answers->found, wheel);
	if (!usable || answers->found.count >= TOOL_ATTEMPTS_MAX)
		list_add(pool, &answers->exhausted, project);
	if (complaint && !oldest)
		list_add(pool, &resolver->findings, complaint);
	return 0;
}

/* Each further look through pip costs a download, and older plugins are for older SDKs. */
static bool tool_may_find_more(const struct resolver *resolver, const char *project,
			       const struct version *sdk)
{
	const struct wheel *oldest = oldest_via_tool(resolver, project);

	if (list_has(&resolver->veto->answers.exhausted, project))
		return false;
	if (!sdk || !oldest || !oldest->built_for_known)
		return true;
	return version_compare(&oldest->built_for, sdk) >= 0;
}

static void note_python_index(struct resolver *resolver, const char *project,
			      const offer_list *offers)
{
	struct pool *pool = resolver->pool;
	const char *versions = offers_in_words(pool, offers);

	list_add_new(pool, &resolver->findings,
		     pool_printf(pool, "the Python index has %s: %s", project, versions));
}

static int pick_via_tool(struct resolver *resolver, const char *project, const struct version *sdk,
			 const struct wheel **chosen, rocstrap_error **err)
{
	const offer_list *found = &resolver->veto->answers.found;

	resolver->known_fits_only = prefers_known_fits(resolver, sdk);
	for (;;) {
		if (first_suitable(resolver, found, sdk, chosen, err) < 0)
			return -1;
		if (*chosen || !tool_may_find_more(resolver, project, sdk))
			break;
		if (ask_tool(resolver, project, err) < 0)
			return -1;
	}
	note_python_index(resolver, project, found);
	if (*chosen || !resolver->known_fits_only)
		return 0;
	resolver->known_fits_only = false;
	return first_suitable(resolver, found, sdk, chosen, err);
}

int resolver_pick_from_python_index(struct resolver *resolver, const struct version *sdk,
				    const struct wheel **chosen, rocstrap_error **err)
{
	struct catalog *catalog = &resolver->catalog;
	int64_t major = wanted_major(resolver, sdk);
	const char *project =
		plugin_package_for(resolver->pool, major ? (int)major : NEWEST_KNOWN_MAJOR).pjrt;
	offer_list plugins = { 0 };
	AUTO_POOL(scratch);

	*chosen = NULL;
	if (major && major < OLDEST_MAJOR) {
		list_add(resolver->pool, &resolver->findings, "AMD's plugins begin with ROCm 6");
		return 0;
	}
	if (!resolver->python_index.count)
		return pick_via_tool(resolver, project, sdk, chosen, err);
	FOR_EACH(source, resolver->python_index) {
		int result;

		if (major)
			result = catalog_add_offers(catalog, source, project, scratch, &plugins,
						    err);
		else
			result = catalog_add_plugins(catalog, source, &plugins, err);
		if (result < 0)
			return -1;
	}
	if (resolver_pick_plugin(resolver, &plugins, sdk, chosen, err) < 0)
		return -1;
	note_python_index(resolver, project, &plugins);
	return 0;
}

int resolve_lone_plugin(struct resolver *resolver, struct choice *best, rocstrap_error **err)
{
	source_list indexes = { 0 };
	offer_list plugins = { 0 };

	if (resolver->selection->channel == CHANNEL_PYPI)
		return resolver_pick_from_python_index(resolver, NULL, &best->plugin, err);
	if (catalog_sources(&resolver->catalog, &indexes, err) < 0)
		return -1;
	FOR_EACH(index, indexes) {
		AUTO_ERROR *error = NULL;

		if (catalog_add_plugins(&resolver->catalog, index, &plugins, &error) == 0)
			continue;
		if (resolver_tolerate(resolver, &indexes, index, &error, err) < 0)
			return -1;
	}
	if (resolver_pick_plugin(resolver, &plugins, NULL, &best->plugin, err) < 0)
		return -1;
	list_addf(resolver->pool, &resolver->findings, "the index has the plugins: %s",
		  offers_in_words(resolver->pool, &plugins));
	return 0;
}

/* The first that is no pre-release, or else the first, or NULL. */
static const struct wheel *prefer_final(const offer_list *offers)
{
	FOR_EACH(offer, *offers)
		if (version_is_final(&(*offer)->version))
			return *offer;
	return offers->count ? offers->items[0] : NULL;
}

int resolve_cpu_plugin(struct resolver *resolver, struct choice *best, rocstrap_error **err)
{
	struct pool *pool = resolver->pool;
	offer_list offers = { 0 };

	if (!resolver->python_index.count) {
		if (ask_tool(resolver, CPU_PLUGIN_PROJECT, err) < 0)
			return -1;
		offers = resolver->veto->answers.found;
	}
	FOR_EACH(source, resolver->python_index) {
		if (catalog_add_offers(&resolver->catalog, source, CPU_PLUGIN_PROJECT, pool,
				       &offers, err) < 0)
			return -1;
		list_addf(pool, &resolver->findings,
			  "%s has no " CPU_PLUGIN_PROJECT " for this machine", source->url);
	}
	best->plugin = prefer_final(&offers);
	return 0;
}
