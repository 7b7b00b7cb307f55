/* The indexes that a selection draws on, and the wheels in them that could run here. Each function
 * that takes `err` fails if an index cannot be read; one that is absent has no wheels. */
#pragma once

#include "index/page.h"
#include "index/selection.h"

#define CPU_PLUGIN_PROJECT "xla-cpu-pjrt"

/* Wheels of different sources never mix: AMD's generations publish different files under one
 * version. */
struct source {
	const char *url;
	bool flat;           /* all projects on one page */
	const char *release; /* for a classic directory: the ROCm that its plugins were built for */
};

typedef ARRAY(struct source) source_list;

enum {
	NEWEST_KNOWN_MAJOR = 10,
	LISTED_MAX = 12, /* how many of a kind a message names */
};

/* Set `session` and `selection`, and zero the rest. */
struct catalog {
	struct session *session;
	const struct selection *selection;
	bool any_python;     /* also offer wheels that are built for one Python */
	bool only_locates;   /* a lock has the hashes, so the pages need not be trusted */
	string_list remarks; /* why wheels were left out, for the message if nothing resolves */

	/* What has been read so far. */
	ARRAY(struct page *) pages;
	ARRAY(struct listing *) listings;
};

/* Appends the channel's indexes, newest generation first, or those below the selection's index. */
int catalog_sources(struct catalog *catalog, source_list *sources, rocstrap_error **err);

/* Appends the sources that an index's address stands for. Also fails, with NOT_FOUND, for a local
 * path that is no directory. */
int catalog_explore(struct catalog *catalog, const char *url, source_list *sources,
		    rocstrap_error **err);

/* The same for a Python index, whose front page lists every project and is never read. */
int catalog_explore_python_index(struct catalog *catalog, const char *url, source_list *sources,
				 rocstrap_error **err);

/* Gives the page at `url`, which is fetched only once. Also fails as http_need_trust(). */
int catalog_page(struct catalog *catalog, const char *url, struct page **page,
		 rocstrap_error **err);

/* Gives a project's wheels for this platform, newest first. The list is the catalog's own. */
int catalog_offers(struct catalog *catalog, const struct source *source, const char *project,
		   const offer_list **offers, rocstrap_error **err);

/* Appends those wheels to a list that grows in `pool`. */
int catalog_add_offers(struct catalog *catalog, const struct source *source, const char *project,
		       struct pool *pool, offer_list *offers, rocstrap_error **err);

/* Appends the plugins for every ROCm major that the source or the selection suggests. */
int catalog_add_plugins(struct catalog *catalog, const struct source *source, offer_list *offers,
			rocstrap_error **err);

/* Whether a release exists only as system packages, as those up to 7.2 do. 7.9 began the wheels. */
bool release_is_classic(const struct version *release);

/* Whether a plugin built for one release may run on another. Only its closure can confirm it. */
bool release_fits(const struct version *built_for, const struct version *installed);
