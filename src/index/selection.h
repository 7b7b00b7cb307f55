/* What to install, and where to look for it. A selection is passed as const: a caller that needs
 * another one changes a copy. */
#pragma once

#include "base/version.h"
#include "index/session.h"
#include "index/wheel.h"
#include "rocm/rocm.h"

enum backend {
	BACKEND_UNNAMED,
	BACKEND_ROCM,
	BACKEND_CPU,
};

enum channel {
	CHANNEL_UNNAMED,
	CHANNEL_STABLE,
	CHANNEL_RC,
	CHANNEL_NIGHTLY,
	CHANNEL_PYPI, /* the stable SDK, with the plugin of the Python index */
};

/* Lists of addresses that replace a channel's own. NULL keeps the built-in ones. */
struct channel_urls {
	const char *stable, *rc, *nightly, *classic;
};

/* What flags and settings say, as typed. Zero and NULL stand for "not given". */
struct selection_options {
	enum backend backend;
	bool plugin_only, devel;
	string_list gfx; /* each item may be a list itself */
	const char *rocm, *jax;
	const char *lock;
	enum channel channel;
	struct channel_urls channel_urls;
	const char *index_url, *python_index, *tarballs;
	struct network_options network;
};

enum selection_kind {
	SELECT_FULL,   /* an SDK and the plugin that was built for it */
	SELECT_SDK,    /* an SDK alone */
	SELECT_CORE,   /* only the SDK's core, which holds HSA and HIP */
	SELECT_PLUGIN, /* a plugin alone, for a ROCm outside the store or to compile */
	SELECT_CPU,    /* OpenXLA's CPU plugin */
};

struct selection {
	enum selection_kind kind;
	bool backend_named;               /* if not, a lock may choose the backend */
	bool devel;                       /* with headers and link libraries */
	bool windows;                     /* the SDK for Windows, which has no plugin */
	const struct version *rocm, *jax; /* NULL for the newest */
	string_list targets;
	const rocstrap_rocm *system; /* the ROCm that a lone plugin must fit; may be NULL */

	enum channel channel;
	struct channel_urls channel_urls;
	const char *index_url, *python_index, *tarballs; /* URLs without logins; may be NULL */

	const char *lock;    /* its path; may be NULL */
	bool upgrade;        /* resolve anew although the lock exists */
	bool follows_lock;   /* set by install_plan() if the plan is the lock's */
	bool for_python;     /* a Python environment will need the Python plugin too */
	bool needs_archives; /* the wheels themselves, which the store does not keep */
};

/* Checks the options and makes a selection of them. The session keeps the logins of their URLs, and
 * the trusted hosts. Fails with USAGE for a bad version, target or address, and for options that
 * conflict. */
int selection_make(struct session *session, const struct selection_options *options,
		   struct selection *selection, rocstrap_error **err);

/* Gives a copy of `wanted` with the targets or the system's ROCm filled in from this machine,
 * where they matter and were not named. Fails with NO_GPU, CONFLICT, NOT_FOUND or USAGE if the
 * machine has no answer. */
int selection_complete(struct session *session, const struct selection *wanted,
		       struct selection *complete, rocstrap_error **err);

/* Gives the targets of this machine's GPUs that XLA accepts at the release `jax`, which may be
 * NULL. Fails if the GPUs cannot be listed. */
int selection_machine_targets(struct session *session, const char *jax, string_list *targets,
			      rocstrap_error **err);

/* Whether it takes at least the core of an SDK. */
bool selection_has_sdk(const struct selection *selection);

/* Whether its plugin comes from the Python index. */
bool selection_uses_python_index(const struct selection *selection);

/* Gives its Python index, or else the one in PIP_INDEX_URL, or NULL. Fails with USAGE for a bad
 * address. */
int selection_python_index(struct session *session, const struct selection *selection,
			   const char **url, rocstrap_error **err);

/* Whether it names a ROCm that exists only as apt and dnf packages. */
bool selection_wants_packages(const struct selection *selection);

/* The one family of all its targets, such as "gfx110X-all", or NULL. */
const char *selection_family(const struct selection *selection);

/* Gives the ROCm release that it names, or else that of its system. False if neither is known. */
bool selection_release(struct pool *pool, const struct selection *selection,
		       struct version *release);
