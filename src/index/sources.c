/* Where wheels come from: the built-in channels, and the layouts that an index may have. */
#include "index/catalog.h"
#include "net/url.h"

#define FAMILY_MARK "{family}"
#define CLASSIC_DIRECTORY "rocm-rel-"

/* Newest generation first. Older ones still answer, and hold releases that the newer ones lack. */
static const struct channel_urls built_in = {
	.stable = "https://stable.repo.amd.com/rocm/whl-next/ "
		  "https://repo.amd.com/rocm/whl-multi-arch/ "
		  "https://repo.amd.com/rocm/whl/" FAMILY_MARK "/",
	.rc = "https://rc.repo.amd.com/rocm/whl-next/ "
	      "https://rocm.prereleases.amd.com/whl-multi-arch/",
	.nightly = "https://nightly.repo.amd.com/rocm/whl-next/ "
		   "https://rocm.nightlies.amd.com/whl-multi-arch/ "
		   "https://rocm.nightlies.amd.com/v2/" FAMILY_MARK "/",
	.classic = "https://repo.radeon.com/rocm/manylinux/",
};

static void add_source(struct pool *pool, source_list *sources, struct source source)
{
	source.url = url_below(pool, source.url, "");
	ARRAY_ADD(pool, sources, source);
}

/* The release in a directory's name such as "rocm-rel-7.2", which drops a zero patch. NULL for any
 * other name. */
static const char *classic_release(struct pool *pool, const char *name)
{
	const char *release = text_after(name, CLASSIC_DIRECTORY);

	if (release && text_matches(release, "[0-9].[0-9]"))
		return pool_printf(pool, "%s.0", release);
	return release;
}

static const char *classic_directory(struct pool *pool, const struct version *version)
{
	int major = (int)version->release[0];
	int minor = (int)version->release[1];
	int patch = (int)version->release[2];

	if (patch)
		return pool_printf(pool, CLASSIC_DIRECTORY "%d.%d.%d", major, minor, patch);
	return pool_printf(pool, CLASSIC_DIRECTORY "%d.%d", major, minor);
}

/* Whether plugins that were built for the release `text` are worth a look. */
static bool classic_release_suits(struct pool *pool, const struct selection *selection,
				  const char *text)
{
	struct version release, wanted;

	if (!text || !version_parse(pool, text, &release))
		return false;
	if (!selection_release(pool, selection, &wanted))
		return true;
	if (selection->rocm)
		return version_matches(&wanted, &release);
	return release_fits(&release, &wanted);
}

static void add_classic_directories(struct catalog *catalog, const struct page *root,
				    source_list *sources)
{
	struct pool *pool = catalog->session->pool;
	string_list names = root->directories;
	struct version wanted;

	/* The server may refuse to list its directories, and still serve the one that is wanted. */
	if (root->absent && selection_release(pool, catalog->selection, &wanted) &&
	    wanted.parts > 1)
		list_add(pool, &names, classic_directory(pool, &wanted));
	FOR_EACH(name, names) {
		struct source source = { .flat = true, .release = classic_release(pool, *name) };

		if (!classic_release_suits(pool, catalog->selection, source.release))
			continue;
		source.url = url_below(pool, root->url, url_encode(pool, *name));
		add_source(pool, sources, source);
	}
}

/* Whether the index at `url` has a page of its own for one of the projects that matter. */
static int has_project_pages(struct catalog *catalog, const char *url, bool *found,
			     rocstrap_error **err)
{
	bool cpu = catalog->selection->kind == SELECT_CPU;
	const char *project = cpu ? CPU_PLUGIN_PROJECT : SDK_CORE_PROJECT;
	struct source source = { .url = url };
	offer_list plugins = { 0 };
	const offer_list *offers;

	if (catalog_offers(catalog, &source, project, &offers, err) < 0)
		return -1;
	*found = offers->count > 0;
	if (*found || cpu)
		return 0;
	if (catalog_add_plugins(catalog, &source, &plugins, err) < 0)
		return -1;
	*found = plugins.count > 0;
	return 0;
}

/* One page with every project on it, and the classic directories that it links to. */
static int add_flat_index(struct catalog *catalog, const char *url, source_list *sources,
			  rocstrap_error **err)
{
	struct pool *pool = catalog->session->pool;
	struct source source = { .url = url, .flat = true };
	struct page *root;

	if (catalog_page(catalog, url_below(pool, url, ""), &root, err) < 0)
		return -1;
	source.release = classic_release(pool, page_directory_name(pool, root->url));
	add_source(pool, sources, source);
	if (!root->absent)
		add_classic_directories(catalog, root, sources);
	return 0;
}

static int check_local_index(struct pool *pool, const char *path, rocstrap_error **err)
{
	mode_t kind;

	if (fs_kind_checked(HOST_FS(pool), path, &kind, err) < 0)
		return -1;
	if (kind == S_IFDIR)
		return 0;
	return error_set(
		err, NOT_FOUND,
		"Name a directory of wheels, a mirror, or a URL that starts with https://.",
		"the index %s is not a directory", path);
}

int catalog_explore(struct catalog *catalog, const char *url, source_list *sources,
		    rocstrap_error **err)
{
	struct pool *pool = catalog->session->pool;
	const char *family = selection_family(catalog->selection);
	const char *path = url_local_path(pool, url);
	string_list places = { 0 };

	if (path && check_local_index(pool, path, err) < 0)
		return -1;
	list_add(pool, &places, url);
	if (family)
		list_add(pool, &places, url_below(pool, url, family));
	FOR_EACH(place, places) {
		bool found;

		if (has_project_pages(catalog, *place, &found, err) < 0)
			return -1;
		if (found) {
			add_source(pool, sources, (struct source){ .url = *place });
			return 0;
		}
	}
	return add_flat_index(catalog, url, sources, err);
}

int catalog_explore_python_index(struct catalog *catalog, const char *url, source_list *sources,
				 rocstrap_error **err)
{
	if (text_after(url, "file:"))
		return catalog_explore(catalog, url, sources, err);
	ARRAY_ADD(catalog->session->pool, sources, (struct source){ .url = url });
	return 0;
}

static const char *addresses_of(const struct channel_urls *urls, enum channel channel, bool classic)
{
	if (classic)
		return urls->classic;
	switch (channel) {
	case CHANNEL_RC:
		return urls->rc;
	case CHANNEL_NIGHTLY:
		return urls->nightly;
	default:
		return urls->stable;
	}
}

/* An address that needs a family is left out unless all targets have the same one. */
static string_list channel_addresses(struct pool *pool, const struct selection *selection,
				     bool classic)
{
	const char *text = addresses_of(&selection->channel_urls, selection->channel, classic);
	const char *family = selection_family(selection);
	string_list addresses = { 0 };
	string_list patterns;

	if (!text)
		text = addresses_of(&built_in, selection->channel, classic);
	patterns = text_split(pool, text, LIST_SEPARATORS);
	FOR_EACH(pattern, patterns) {
		if (!strstr(*pattern, FAMILY_MARK))
			list_add(pool, &addresses, *pattern);
		else if (family)
			list_add(pool, &addresses,
				 text_replace(pool, *pattern, FAMILY_MARK, family));
	}
	return addresses;
}

static bool wants_classic_plugin(struct pool *pool, const struct selection *selection)
{
	struct version release;

	if (selection->kind != SELECT_PLUGIN)
		return false;
	return selection_release(pool, selection, &release) && release_is_classic(&release);
}

int catalog_sources(struct catalog *catalog, source_list *sources, rocstrap_error **err)
{
	const struct selection *selection = catalog->selection;
	struct pool *pool = catalog->session->pool;
	bool classic = wants_classic_plugin(pool, selection);
	string_list addresses = channel_addresses(pool, selection, classic);

	if (selection->index_url)
		return catalog_explore(catalog, selection->index_url, sources, err);
	FOR_EACH(address, addresses) {
		struct page *root;
		const char *url;

		if (http_accept_url(&catalog->session->http, *address, &url, err) < 0)
			return -1;
		if (!classic) {
			add_source(pool, sources, (struct source){ .url = url });
			continue;
		}
		if (catalog_page(catalog, url_below(pool, url, ""), &root, err) < 0)
			return -1;
		add_classic_directories(catalog, root, sources);
	}
	return 0;
}
