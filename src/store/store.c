#include "store/store.h"

#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#define ID_PATTERN "[0-9a-f]*"
#define STAGING_NAME "job"
#define PIN_PREFIX "pin."

static const char *const area_names[] = {
	[STORE_ENVIRONMENTS] = "envs",   [STORE_WHEELS] = "wheels",
	[STORE_URLS] = "urls",           [STORE_DOWNLOADS] = "downloads",
	[STORE_VIEWS] = "views",         [STORE_HOOKS] = "hooks",
	[STORE_VENVS] = "venvs",         [STORE_PYTHON_PLUGINS] = "python-plugins",
	[STORE_DURATIONS] = "durations", [STORE_BUILDS] = "builds",
	[STORE_CACHE] = "cache",         [STORE_STAGING] = "tmp",
	[STORE_LOCK] = "lock",           [STORE_CURRENT] = "current",
	[STORE_PREVIOUS] = "previous",
};

static const char *const part_names[] = {
	[PART_MANIFEST] = "manifest",
	[PART_LOCK] = "lock.json",
	[PART_SITE] = "site",
	[PART_VIEW_PATHS] = "view-paths",
	[PART_VIEW_RECORD] = "view-record",
	[PART_FILES] = "files",
	[PART_RECORD] = "record",
	[PART_INFO] = "info",
	[PART_SYNCED] = "synced",
	[PART_DAMAGED] = "damaged",
	[PART_OWNER] = "owner",
};

const char *store_path_in(const char *root, struct pool *pool, enum store_area area,
			  const char *name)
{
	const char *path = area_names[area];

	if (root)
		path = path_join(pool, root, path);
	return name ? path_join(pool, path, name) : path;
}

const char *store_path(const struct store *store, struct pool *pool, enum store_area area,
		       const char *name)
{
	return store_path_in(store->home, pool, area, name);
}

const char *store_part(struct pool *pool, const char *directory, enum store_part part)
{
	return path_join(pool, directory, part_names[part]);
}

bool store_has_part(struct pool *pool, const char *directory, enum store_part part)
{
	return access(store_part(pool, directory, part), F_OK) == 0;
}

const char *store_download_lock(const struct store *store, struct pool *pool, const char *key)
{
	return store_path(store, pool, STORE_DOWNLOADS, pool_printf(pool, "%s.lock", key));
}

const char *store_staging_prefix(const struct store *store, struct pool *pool)
{
	return store_path(store, pool, STORE_STAGING, STAGING_NAME);
}

const char *store_pin_path(struct pool *pool, const char *staging, const char *sha256)
{
	return pool_printf(pool, "%s/" PIN_PREFIX "%s", staging, sha256);
}

/* A link that leads nowhere is not absent: its target may be on a disk that is not mounted. */
static bool is_absent(const char *path)
{
	struct stat status;

	if (lstat(path, &status) == 0)
		return false;
	return errno == ENOENT || errno == ENOTDIR;
}

/* `number` is the errno from reading `path`, which lies in `root`. */
static int refuse_unreadable(const struct store *store, const char *root, int number,
			     const char *path, rocstrap_error **err)
{
	if (number != EACCES || !text_equal(root, store->site))
		return error_from_errno(err, number, "cannot read %s", path);
	return error_set(err, PERMISSION, SITE_CLOSED_REMEDY,
			 "permission to read %s, in the site's store, is denied", path);
}

/* Appends the names in `directory` that match `pattern`. */
static int add_names(struct pool *pool, const char *directory, const char *pattern,
		     string_list *names, rocstrap_error **err)
{
	AUTO_ERROR *error = NULL;
	string_list all;

	if (pool_check(pool, err) < 0)
		return -1;
	/* Absence is judged afterwards, since a transaction's directory can go at any moment. */
	if (directory_list(pool, directory, &all, &error) < 0)
		return is_absent(directory) ? 0 : error_move(err, &error);
	FOR_EACH(name, all)
		if (text_matches(*name, pattern))
			list_add(pool, names, *name);
	list_sort(names);
	return pool_check(pool, err);
}

int store_list(const struct store *store, struct pool *pool, enum store_area area,
	       string_list *names, rocstrap_error **err)
{
	*names = (string_list){ 0 };
	return add_names(pool, store_path(store, pool, area, NULL), "[!.]*", names, err);
}

int store_list_environments(const struct store *store, struct pool *pool, string_list *ids,
			    rocstrap_error **err)
{
	string_list in_any_root = { 0 };

	*ids = (string_list){ 0 };
	FOR_EACH(root, store->roots) {
		const char *directory = store_path_in(*root, pool, STORE_ENVIRONMENTS, NULL);
		bool is_site = text_equal(*root, store->site);
		AUTO_ERROR *error = NULL;

		if (add_names(pool, directory, ID_PATTERN, &in_any_root, &error) == 0)
			continue;
		if (rocstrap_error_code(error) == ROCSTRAP_ERROR_PERMISSION && is_site)
			return refuse_unreadable(store, *root, EACCES, directory, err);
		return error_move(err, &error);
	}
	FOR_EACH(id, in_any_root)
		list_add_new(pool, ids, *id);
	list_sort(ids);
	return pool_check(pool, err);
}

int store_list_staging(const struct store *store, struct pool *pool, string_list *directories,
		       rocstrap_error **err)
{
	const char *parent = store_path(store, pool, STORE_STAGING, NULL);
	string_list names = { 0 };

	*directories = (string_list){ 0 };
	if (add_names(pool, parent, STAGING_NAME ".*", &names, err) < 0)
		return -1;
	FOR_EACH(name, names)
		list_add(pool, directories, path_join(pool, parent, *name));
	return pool_check(pool, err);
}

int store_list_pins(const struct store *store, struct pool *pool, string_list *hashes,
		    rocstrap_error **err)
{
	string_list directories;
	string_list pins = { 0 };

	*hashes = (string_list){ 0 };
	if (store_list_staging(store, pool, &directories, err) < 0)
		return -1;
	FOR_EACH(directory, directories)
		if (add_names(pool, *directory, PIN_PREFIX "*", &pins, err) < 0)
			return -1;
	FOR_EACH(pin, pins)
		list_add(pool, hashes, text_after(*pin, PIN_PREFIX));
	return pool_check(pool, err);
}

/* Gives the id in the text of a link, which somebody may have made by hand. */
static int id_in_link(struct pool *pool, const char *link, const char *target, const char **id,
		      rocstrap_error **err)
{
	const char *tidy = path_absolute(pool, path_join(pool, "/", target));
	const char *area = path_name(path_parent(pool, tidy));

	if (pool_check(pool, err) < 0)
		return -1;
	if (!text_equal(area, area_names[STORE_ENVIRONMENTS]))
		return error_set(err, FORMAT, "Move it away, and run `rocstrap use`.",
				 "%s leads to %s, which is not an environment", link, target);
	*id = path_name(tidy);
	return 0;
}

int store_read_link(const struct store *store, struct pool *pool, enum store_area link,
		    const char **id, rocstrap_error **err)
{
	*id = NULL;
	FOR_EACH(root, store->roots) {
		const char *path = store_path_in(*root, pool, link, NULL);
		char target[PATH_MAX];
		ssize_t length;

		/* What the site used before is no part of this user's past. */
		if (link == STORE_PREVIOUS && text_equal(*root, store->site))
			break;
		length = readlink(path, target, sizeof target);
		if (length >= 0)
			return id_in_link(pool, path, pool_strndup(pool, target, length), id, err);
		if (errno == EINVAL)
			return error_set(err, FORMAT,
					 "Move it away, and run `rocstrap use`. Copy a store with "
					 "`cp -a`, which keeps links.",
					 "%s is not a link", path);
		if (errno != ENOENT && errno != ENOTDIR)
			return refuse_unreadable(store, *root, errno, path, err);
	}
	return pool_check(pool, err);
}

static int refuse_unknown_id(const struct store *store, struct pool *pool, const char *typed,
			     const string_list *ids, rocstrap_error **err)
{
	const char *remedy = "Run `rocstrap install` to make one.";

	if (ids->count)
		remedy = pool_printf(pool, "Choose one of %s; `rocstrap list` describes them.",
				     list_join(pool, ids, ", "));
	if (!store->roots.count)
		return error_set(err, NOT_FOUND, "Set ROCSTRAP_HOME to the store that has it.",
				 "there is no environment '%s': ROCSTRAP_HOME, XDG_DATA_HOME and "
				 "HOME are all unset",
				 typed);
	return error_set(err, NOT_FOUND, remedy, "there is no environment '%s' in %s", typed,
			 list_join(pool, &store->roots, " or "));
}

/* Whether `id` is the whole id of one of the user's own, which no fault of the site's may hide. */
static bool is_own_id(const struct store *store, struct pool *pool, const char *id)
{
	if (!store->home || strlen(id) != ENVIRONMENT_ID_LENGTH ||
	    id[strspn(id, "0123456789abcdef")])
		return false;
	return access(store_path(store, pool, STORE_ENVIRONMENTS, id), F_OK) == 0;
}

int store_complete_id(const struct store *store, struct pool *pool, const char *typed,
		      const char **id, rocstrap_error **err)
{
	const char *start = text_lower(pool, text_trim(pool, typed));
	string_list matches = { 0 };
	string_list ids;

	if (store->site && is_own_id(store, pool, start)) {
		*id = start;
		return 0;
	}
	if (store_list_environments(store, pool, &ids, err) < 0)
		return -1;
	FOR_EACH(candidate, ids)
		if (*start && text_after(*candidate, start))
			list_add(pool, &matches, *candidate);
	if (pool_check(pool, err) < 0)
		return -1;
	if (!matches.count)
		return refuse_unknown_id(store, pool, typed, &ids, err);
	if (matches.count > 1)
		return error_set(err, CONFLICT, "Give more of the id.", "'%s' could be any of %s",
				 typed, list_join(pool, &matches, ", "));
	*id = matches.items[0];
	return 0;
}

const char *store_root_of(const struct store *store, struct pool *pool, enum store_area area,
			  const char *name)
{
	FOR_EACH(root, store->roots)
		if (!is_absent(store_path_in(*root, pool, area, name)))
			return *root;
	return store->home ? store->home : store->site;
}
