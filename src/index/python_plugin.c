#include "index/python_plugin.h"

#include "base/plugin_package.h"
#include "index/catalog.h"
#include "index/python_tool.h"
#include "net/trust.h"

/* A lock does not say which index it came from, but its plugin's address does. */
static const char *index_of(struct pool *pool, const struct wheel *pjrt)
{
	const char *place = path_parent(pool, pjrt->url);

	if (text_equal(path_name(place), pjrt->name))
		place = path_parent(pool, place);
	return pool_printf(pool, "%s/", place);
}

static int find_sources(struct catalog *catalog, const struct wheel *pjrt, source_list *sources,
			rocstrap_error **err)
{
	const struct selection *selection = catalog->selection;

	if (selection->follows_lock && !selection->index_url)
		return catalog_explore(catalog, index_of(catalog->session->pool, pjrt), sources,
				       err);
	return catalog_sources(catalog, sources, err);
}

static int add_offers(struct catalog *catalog, const source_list *sources, const struct wheel *pjrt,
		      wheel_list *found, rocstrap_error **err)
{
	struct pool *pool = catalog->session->pool;
	const char *project = plugin_package_for(pool, pjrt->plugin_major).python_plugin;
	size_t count_before = found->count;

	FOR_EACH(source, *sources) {
		const offer_list *offers;

		if (catalog_offers(catalog, source, project, &offers, err) < 0)
			return -1;
		FOR_EACH(offer, *offers) {
			const struct wheel *wheel = *offer;
			bool same_version = version_compare(&wheel->version, &pjrt->version) == 0;

			if (same_version && !python_plugin_for(found, wheel->abi_tag))
				ARRAY_ADD(pool, found, *wheel);
		}
		/* Wheels of different sources never mix. */
		if (found->count > count_before)
			break;
	}
	return 0;
}

int python_plugins_find(struct session *session, const struct selection *selection,
			const struct wheel *pjrt, wheel_list *found, rocstrap_error **err)
{
	struct catalog catalog = { .session = session, .selection = selection, .any_python = true };
	source_list sources = { 0 };

	if (text_after(pjrt->url, PIP_URL_PREFIX) || selection->channel == CHANNEL_PYPI)
		return 0;
	if (find_sources(&catalog, pjrt, &sources, err) < 0)
		return -1;
	return add_offers(&catalog, &sources, pjrt, found, err);
}

static int ask_tool(struct session *session, const struct wheel *pjrt, const char *abi,
		    wheel_list *found, const char **complaint, rocstrap_error **err)
{
	struct pool *pool = session->pool;
	const char *project = plugin_package_for(pool, pjrt->plugin_major).python_plugin;
	struct tool_request request = {
		.requirement = pool_printf(pool, "%s==%s", project, pjrt->version_text),
		.abi = abi,
	};
	struct wheel wheel;

	if (python_tool_find(session, &request, &wheel, complaint, err) < 0)
		return -1;
	if (!wheel.url)
		return 0;
	ARRAY_ADD(pool, found, wheel);
	/* uv reads an index over plain HTTP unasked, and then its hash proves nothing. */
	return http_need_trust(&session->http, wheel.url, err);
}

int python_plugins_of_python_index(struct session *session, const struct selection *selection,
				   const struct wheel *pjrt, const char *abi, wheel_list *found,
				   const char **complaint, rocstrap_error **err)
{
	struct catalog catalog = { .session = session, .selection = selection, .any_python = true };
	const char *url = selection->python_index;
	source_list sources = { 0 };

	*complaint = NULL;
	/* The Python index takes no version with a '+'. */
	if (pjrt->version.local)
		return 0;
	if (!url)
		return ask_tool(session, pjrt, abi, found, complaint, err);
	if (catalog_explore_python_index(&catalog, url, &sources, err) < 0)
		return -1;
	return add_offers(&catalog, &sources, pjrt, found, err);
}

int python_plugins_of_plan(struct session *session, const struct selection *selection,
			   const struct plan *plan, wheel_list *found, rocstrap_error **err)
{
	const struct wheel *pjrt = plan_plugin(plan);

	FOR_EACH(wheel, plan->python_plugins)
		ARRAY_ADD(session->pool, found, *wheel);
	if (!pjrt)
		return 0;
	return python_plugins_find(session, selection, pjrt, found, err);
}

const struct wheel *python_plugin_for(const wheel_list *plugins, const char *abi)
{
	FOR_EACH(wheel, *plugins)
		if (text_equal(wheel->abi_tag, abi))
			return wheel;
	return NULL;
}

/* Few people have a free-threaded Python, whose ABI ends in "t". Among the rest the newer wins. */
static bool is_likelier(const char *abi, const char *other)
{
	bool is_rare = text_ends_with(abi, "t");

	if (is_rare != text_ends_with(other, "t"))
		return !is_rare;
	return strverscmp(abi, other) > 0;
}

const struct wheel *python_plugin_prefer(const wheel_list *plugins, const char *abi)
{
	const struct wheel *best = python_plugin_for(plugins, abi);

	if (best)
		return best;
	best = &plugins->items[0];
	FOR_EACH(wheel, *plugins)
		if (is_likelier(wheel->abi_tag, best->abi_tag))
			best = wheel;
	return best;
}

int python_plugins_any_of_python_index(struct session *session, const struct selection *selection,
				       const struct wheel *pjrt, wheel_list *found,
				       rocstrap_error **err)
{
	/* pip and uv answer for one Python at a time. NULL stands for their own, and each release
	 * of the plugin so far supports one of the others. */
	static const char *const abis[] = { NULL, "cp313", "cp312" };
	size_t tries = selection->python_index ? 1 : COUNT_OF(abis);
	size_t count_before = found->count;
	const char *complaint;

	for (size_t i = 0; i < tries && found->count == count_before; i++)
		if (python_plugins_of_python_index(session, selection, pjrt, abis[i], found,
						   &complaint, err) < 0)
			return -1;
	return 0;
}

int python_plugins_for_solvers(struct session *session, const struct selection *selection,
			       const struct plan *plan, wheel_list *found, rocstrap_error **err)
{
	const struct wheel *pjrt = plan_plugin(plan);

	if (!pjrt)
		return 0;
	if (selection->follows_lock) {
		FOR_EACH(wheel, plan->python_plugins)
			ARRAY_ADD(session->pool, found, *wheel);
		return 0;
	}
	if (selection_uses_python_index(selection))
		return python_plugins_any_of_python_index(session, selection, pjrt, found, err);
	return python_plugins_find(session, selection, pjrt, found, err);
}
