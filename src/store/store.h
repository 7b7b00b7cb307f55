/* Where the store is, and every path in it. docs/formats.md describes the layout.
 *
 * What is absent is an answer here, and what cannot be read is an error: callers delete and
 * overwrite on the strength of these listings.
 */
#pragma once

#include "base/context.h"

#define SITE_HOME_VARIABLE "ROCSTRAP_SITE_HOME"
#define SITE_CLOSED_REMEDY \
	"Ask the site's administrator to run `chmod -R a+rX` on its store, or do without that by " \
	"setting " SITE_HOME_VARIABLE " to an empty value."

enum {
	ENVIRONMENT_ID_LENGTH = 12
};

struct store {
	string_list roots; /* absolute, in the order in which they are searched */
	const char *home;  /* the first root, and the only one that is written */
	const char *site;  /* the site's root, which lies beneath it; may be NULL */
};

/* What lies directly in a root. */
enum store_area {
	STORE_ENVIRONMENTS,   /* by id */
	STORE_WHEELS,         /* unpacked, by SHA-256 */
	STORE_URLS,           /* links whose text is the hash of what a URL held */
	STORE_DOWNLOADS,      /* unfinished files */
	STORE_VIEWS,          /* of ROCm trees outside the store */
	STORE_HOOKS,          /* Python's start-up hook, for `env` and `exec` */
	STORE_VENVS,          /* links to each site-packages that links into the store */
	STORE_PYTHON_PLUGINS, /* by environment: links whose text is the hash of a wheel */
	STORE_DURATIONS,      /* of tests, by suite */
	STORE_BUILDS,         /* Bazel's cache, and JAX's sources */
	STORE_CACHE,          /* compiled programs, by the hash of all that they depend on */
	STORE_STAGING,        /* a directory for each running transaction */
	STORE_LOCK,           /* a file */
	STORE_CURRENT,        /* a link to an environment */
	STORE_PREVIOUS,       /* the same */
};

/* What lies in the directory of an environment, a wheel or a transaction. */
enum store_part {
	PART_MANIFEST,    /* of an environment */
	PART_LOCK,        /* of an environment: the lock that installs it again */
	PART_SITE,        /* of an environment: its wheels' files, side by side */
	PART_VIEW_PATHS,  /* of an environment: what its view holds, a path on each line */
	PART_VIEW_RECORD, /* of an environment: what each entry of its view holds */
	PART_FILES,       /* of a wheel */
	PART_RECORD,      /* of a wheel: the hash and size of each file */
	PART_INFO,        /* of a wheel: its name and sizes */
	PART_SYNCED,      /* of either: an empty file that says that it has reached the disk */
	PART_DAMAGED,     /* of either: an empty file that asks the next install to look closely */
	PART_OWNER,       /* of a transaction: locked for as long as its process lives */
};

/* Finds the roots from the context's variables and the settings. Fails with NOT_FOUND if no
 * variable says where the user's store is, and as settings_read(). */
int store_open(const rocstrap_context *ctx, struct pool *pool, struct store *store,
	       rocstrap_error **err);
/* The same for a caller that can do with the site's store alone, or with no root at all: `home` is
 * NULL if the user has no place for a store. Fails as settings_read(). */
int store_open_to_read(const rocstrap_context *ctx, struct pool *pool, struct store *store,
		       rocstrap_error **err);
/* The user's own store alone, for whatever changes or deletes the things that it lists. */
struct store store_without_site(const struct store *store, struct pool *pool);
/* The site's store alone, which has no roots if there is none. */
struct store store_site_alone(const struct store *store, struct pool *pool);
/* Warns if a site's store is named and is not there, which otherwise counts as an empty one. */
void store_warn_of_absent_site(const rocstrap_context *ctx, const struct store *store);

/* Whether the user's store is only where HOME puts it, and HOME is somebody else's. */
bool store_is_in_another_users_home(const rocstrap_context *ctx);
/* Whether `home`, the value of HOME, belongs to another user and is closed to this one, as after
 * `su` without a login. Such a directory holds no store and no settings of this user's. */
bool home_is_another_users(const char *home);

/* The path of `name` in an area of the writable root; with a NULL `name`, that of the area. */
const char *store_path(const struct store *store, struct pool *pool, enum store_area area,
		       const char *name);
/* The same in a given root. A NULL `root` gives a relative path. */
const char *store_path_in(const char *root, struct pool *pool, enum store_area area,
			  const char *name);
/* The path of a part of the environment, wheel or transaction in `directory`. */
const char *store_part(struct pool *pool, const char *directory, enum store_part part);
/* Whether that part can be seen to exist. */
bool store_has_part(struct pool *pool, const char *directory, enum store_part part);
/* The file whose lock is held by whoever works on the download with this key. */
const char *store_download_lock(const struct store *store, struct pool *pool, const char *key);
/* What the name of a transaction's directory starts with, as a path. */
const char *store_staging_prefix(const struct store *store, struct pool *pool);
/* The file by which the transaction in `staging` keeps a wheel from being collected. */
const char *store_pin_path(struct pool *pool, const char *staging, const char *sha256);

/* Each of these gives a sorted list, which is empty if the area does not exist, and fails if any of
 * it cannot be read. */

/* The names in an area of the writable root. */
int store_list(const struct store *store, struct pool *pool, enum store_area area,
	       string_list *names, rocstrap_error **err);
/* The ids of the environments in every root. */
int store_list_environments(const struct store *store, struct pool *pool, string_list *ids,
			    rocstrap_error **err);
/* The directories of transactions, living or dead. */
int store_list_staging(const struct store *store, struct pool *pool, string_list *directories,
		       rocstrap_error **err);
/* The hashes of the wheels that those have pinned. */
int store_list_pins(const struct store *store, struct pool *pool, string_list *hashes,
		    rocstrap_error **err);

/* Gives the id that STORE_CURRENT names in the first root that has the link, or that the user's own
 * STORE_PREVIOUS names, or NULL. Fails if the link cannot be read, and with FORMAT if it is not one
 * of ours. */
int store_read_link(const struct store *store, struct pool *pool, enum store_area link,
		    const char **id, rocstrap_error **err);
/* Gives the whole id for one that a person typed, perhaps abbreviated. Fails with NOT_FOUND if it
 * fits no environment and with CONFLICT if it fits several, and if they cannot be listed. */
int store_complete_id(const struct store *store, struct pool *pool, const char *typed,
		      const char **id, rocstrap_error **err);
/* The first root that may hold `name` in that area; the writable one if none does. */
const char *store_root_of(const struct store *store, struct pool *pool, enum store_area area,
			  const char *name);
