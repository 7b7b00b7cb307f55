/* What the parts of resolving share: resolve_sdk.c chooses an SDK, resolve_plugin.c a plugin, and
 * resolve.c makes a plan of their choice or explains why there is none.
 *
 * Finding nothing is no error here. The functions fail if an index cannot be read, if pip or uv
 * cannot be run, or with the error of the veto's judge.
 */
#pragma once

#include "index/catalog.h"
#include "index/plan.h"

/* The plugins that were last searched in vain, kept so that each further SDK costs one lookup. */
struct plugin_shelf {
	const struct source *source;
	const char *project;
	offer_list by_build; /* as from offers_by_build() */
};

struct resolver {
	struct session *session;
	const struct selection *selection;
	struct plugin_veto *veto;
	struct pool *pool;
	struct catalog catalog;
	struct plugin_shelf shelf;

	bool known_fits_only; /* plugins that do not say which ROCm they are for must wait */

	source_list python_index; /* empty if pip or uv stands in for it */

	/* For the message if nothing resolves. */
	string_list findings;   /* what does exist */
	string_list objections; /* of the veto's judge */
};

/* Files that belong together. It is empty while both pointers are NULL. */
struct choice {
	const struct wheel *core, *plugin;
	wheel_list sdk; /* the core and the SDK's other wheels */
};

/* Chooses the newest SDK that is complete, with its plugin if the selection wants one. Also fails,
 * with NOT_FOUND, if the selection names a tarball for which there is no plugin. */
int resolve_sdk(struct resolver *resolver, struct choice *best, rocstrap_error **err);

/* Chooses the newest plugin that is known to fit the selection's ROCm, or else the newest that may.
 */
int resolve_lone_plugin(struct resolver *resolver, struct choice *best, rocstrap_error **err);

/* Chooses the newest CPU plugin, and a pre-release only if there is no other. */
int resolve_cpu_plugin(struct resolver *resolver, struct choice *best, rocstrap_error **err);

/* Sorts `plugins`, and gives the newest that suits, or NULL. `sdk` is the release that it must have
 * been built for, or NULL for a lone plugin. */
int resolver_pick_plugin(struct resolver *resolver, offer_list *plugins, const struct version *sdk,
			 const struct wheel **chosen, rocstrap_error **err);

/* The same among the plugins of the Python index. */
int resolver_pick_from_python_index(struct resolver *resolver, const struct version *sdk,
				    const struct wheel **chosen, rocstrap_error **err);

/* Whether the selection draws on the stable channel, which offers no pre-release unasked. */
bool resolver_is_stable(const struct resolver *resolver);

/* Takes the error of one of `sources`. That of an older index which is out of reach becomes a
 * warning, and any other moves to `err`. */
int resolver_tolerate(struct resolver *resolver, const source_list *sources,
		      const struct source *failed, rocstrap_error **error, rocstrap_error **err);

/* The first few versions, for a message. */
const char *offers_in_words(struct pool *pool, const offer_list *offers);
