/* The exact files of an environment: what resolving gives, and what a lock holds. */
#pragma once

#include "index/selection.h"
#include "index/wheel.h"

enum {
	LOCK_MAX = 4 << 20 /* bytes */
};

struct plan {
	const char *backend;    /* "rocm" or "cpu", as locks and manifests spell it */
	const char *rocm, *jax; /* releases; either may be NULL */
	string_list targets;
	wheel_list wheels;
	wheel_list python_plugins; /* for a Python environment; no part of ours */
};

/* What pip or uv has answered. Each answer of pip's costs a download. */
struct tool_answers {
	offer_list found;      /* newest first */
	string_list exhausted; /* the projects of which it will find no more */
};

/* Plugins to pass over although they meet the selection. One veto serves every try at that
 * selection. */
struct plugin_veto {
	string_list rejected; /* file names; resolving adds those that the judge objects to */
	/* Optional: the last say on each plugin that would be chosen. It objects by setting
	 * *objection. */
	int (*judge)(void *user, const struct selection *selection, const struct wheel *plugin,
		     const char **objection, rocstrap_error **err);
	void *user;
	struct tool_answers answers; /* kept so that no later try asks again */
};

/* Gives the newest files that belong together and meet a complete selection. If there are none, it
 * fails with NOT_FOUND and lists what does exist. It also fails if an index cannot be read. */
int plan_resolve(struct session *session, const struct selection *selection,
		 struct plugin_veto *veto, struct plan *plan, rocstrap_error **err);

/* The kind of selection that gives such a plan: SELECT_FULL, SELECT_PLUGIN or SELECT_CPU. */
enum selection_kind plan_kind(const struct plan *plan);

/* Whether it holds an SDK, as wheels or as a tarball. */
bool plan_has_sdk(const struct plan *plan);

/* Whether it holds the SDK's wheel of headers and link libraries. */
bool plan_has_devel(const struct plan *plan);

/* Whether its SDK has device code for `target`, be it only as one of a family. */
bool plan_has_code_for(const struct plan *plan, const char *target);

/* The ROCm plugin's -pjrt wheel, or NULL. */
const struct wheel *plan_plugin(const struct plan *plan);

/* Reads the text of a lock. Fails with FORMAT, or with UNSUPPORTED if it is of a newer version. */
int lock_parse(struct pool *pool, const char *text, size_t size, struct plan *plan,
	       rocstrap_error **err);

/* The same from a file. Also fails if that cannot be read. */
int lock_read(struct pool *pool, const char *path, struct plan *plan, rocstrap_error **err);

/* A copy of the list in the order in which a lock has it: by project. */
wheel_list lock_order(struct pool *pool, const wheel_list *wheels);

/* The plan's lock as a new JSON object, for the caller to release. A size or a hash that is not
 * known yet is null. */
struct json_t *lock_json(struct pool *pool, const struct plan *plan);

/* The same as text. It is sorted, so that the same plan gives the same bytes. */
const char *lock_text(struct pool *pool, const struct plan *plan);
