#include "install/redirect.h"

#include "index/catalog.h"
#include "index/python_tool.h"
#include "store/store.h"

static bool is_stored(struct session *session, const struct wheel *wheel)
{
	struct pool *pool = session->pool;
	struct store store;
	const char *directory;

	if (store_open(session->ctx, pool, &store, NULL) < 0)
		return false;
	directory = store_path(&store, pool, STORE_WHEELS, wheel->sha256);
	if (!fs_exists(HOST_FS(pool), directory))
		return false;
	return !store_has_part(pool, directory, PART_DAMAGED);
}

static bool all_are_stored(struct session *session, const wheel_list *wheels)
{
	FOR_EACH(wheel, *wheels)
		if (!is_stored(session, wheel))
			return false;
	return true;
}

static bool all_lie_below(const wheel_list *wheels, const char *url)
{
	FOR_EACH(wheel, *wheels)
		if (!text_after(wheel->url, url))
			return false;
	return true;
}

static int redirect_wheel(struct catalog *catalog, const source_list *sources, struct wheel *wheel,
			  rocstrap_error **err)
{
	const char *url = NULL;

	FOR_EACH(source, *sources) {
		const offer_list *offers;

		if (catalog_offers(catalog, source, wheel->name, &offers, err) < 0)
			return -1;
		FOR_EACH(offer, *offers)
			if (text_equal((*offer)->filename, wheel->filename))
				url = (*offer)->url;
	}
	if (url)
		wheel->url = url;
	else
		context_notify(catalog->session->ctx, ROCSTRAP_WARNING,
			       "the index lacks the lock's %s", wheel->filename);
	return 0;
}

/* The index in which a lock's files must be looked up, or NULL if there is no need. */
static const char *index_for_lock(struct session *session, const struct selection *selection,
				  const struct plan *plan)
{
	const char *url = selection->index_url;

	if (!url && selection->kind == SELECT_CPU)
		url = selection->python_index;
	if (!url || all_lie_below(&plan->wheels, url))
		return NULL;
	if (selection->needs_archives || !all_are_stored(session, &plan->wheels))
		return url;
	return all_are_stored(session, &plan->python_plugins) ? NULL : url;
}

/* A mirror holds a lock's files under other URLs. Their hashes are enforced all the same. */
static int redirect_to_index(struct session *session, const struct selection *selection,
			     struct plan *plan, rocstrap_error **err)
{
	struct catalog catalog = { .session = session,
				   .selection = selection,
				   .only_locates = true };
	const char *url = index_for_lock(session, selection, plan);
	source_list sources = { 0 };

	if (!url)
		return 0;
	if (catalog_explore(&catalog, url, &sources, err) < 0)
		return -1;
	FOR_EACH(wheel, plan->wheels)
		if (redirect_wheel(&catalog, &sources, wheel, err) < 0)
			return -1;
	catalog.any_python = true;
	FOR_EACH(wheel, plan->python_plugins)
		if (redirect_wheel(&catalog, &sources, wheel, err) < 0)
			return -1;
	return 0;
}

/* A file that pip fetched has no address in the lock. A Python index that is named gives it one,
 * so that this machine needs no pip. */
static int locate_in_python_index(struct session *session, const struct selection *selection,
				  wheel_list *wheels, rocstrap_error **err)
{
	struct catalog catalog = {
		.session = session,
		.selection = selection,
		.any_python = true,
		.only_locates = true,
	};

	FOR_EACH(wheel, *wheels) {
		source_list sources = { 0 };
		const char *url;

		if (!text_after(wheel->url, PIP_URL_PREFIX))
			continue;
		if (!selection->needs_archives && is_stored(session, wheel))
			continue;
		if (selection_python_index(session, selection, &url, err) < 0)
			return -1;
		if (!url)
			return 0;
		if (catalog_explore_python_index(&catalog, url, &sources, err) < 0)
			return -1;
		if (redirect_wheel(&catalog, &sources, wheel, err) < 0)
			return -1;
	}
	return 0;
}

int redirect_lock(struct session *session, const struct selection *selection, struct plan *plan,
		  rocstrap_error **err)
{
	if (redirect_to_index(session, selection, plan, err) < 0)
		return -1;
	if (locate_in_python_index(session, selection, &plan->wheels, err) < 0)
		return -1;
	return locate_in_python_index(session, selection, &plan->python_plugins, err);
}
