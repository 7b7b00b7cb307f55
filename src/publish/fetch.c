/* Claims each file against other runs, looks whether it is here already, and makes attempts at the
 * rest. */
#include "publish/fetch.h"

#include "archive/digest.h"
#include "base/file.h"
#include "base/scratch.h"
#include "index/python_tool.h"
#include "net/trust.h"
#include "publish/attempt.h"
#include "publish/stored_wheel.h"

#include <unistd.h>

static const char *claim_path(struct arrival *arrival)
{
	const struct store *store = &arrival->fetch->transaction->store;

	return store_download_lock(store, &arrival->pool, arrival->key);
}

/* Whoever holds a file's claim downloads it; the others wait, and then find it in the store. */
static int claim(struct arrival *arrival, rocstrap_error **err)
{
	const char *path = claim_path(arrival);

	if (file_lock(path, false, &arrival->claim_fd, err) < 0)
		return -1;
	if (arrival->claim_fd >= 0)
		return 0;
	context_notify(arrival->fetch->transaction->ctx, ROCSTRAP_NOTE,
		       "waiting for another rocstrap that is fetching %s",
		       arrival->wheel->filename);
	return file_lock(path, true, &arrival->claim_fd, err);
}

static void release_claim(struct arrival *arrival)
{
	if (arrival->claim_fd >= 0)
		unlink(claim_path(arrival));
	file_close(&arrival->claim_fd);
}

/* Whether the very file is saved already. If so, the wheel gets its size and its local_copy. */
static bool find_saved(const struct fetch *fetch, struct wheel *wheel)
{
	struct pool *pool = fetch->session->pool;
	const char *directory = fetch->saved_before ? fetch->saved_before : fetch->save_in;
	const char *path = arrival_saved_path(pool, directory, wheel);
	unsigned char sha256[SHA256_BYTES];
	struct stat status;

	/* Without a promised hash, the name alone could be another family's file. */
	if (!wheel->sha256 || stat(path, &status) < 0)
		return false;
	if (digest_of_path(path, sha256, NULL) < 0)
		return false;
	if (!text_equal(wheel->sha256, digest_hex(pool, sha256, sizeof sha256)))
		return false;
	wheel->size = status.st_size;
	wheel->local_copy = path;
	return true;
}

/* Marks the file as done if it need not be fetched. */
static int look_for_copy(struct arrival *arrival, rocstrap_error **err)
{
	const struct fetch *fetch = arrival->fetch;
	bool trust_url = !fetch->revalidate;

	if (fetch->save_in) {
		arrival->done = find_saved(fetch, arrival->wheel);
		return 0;
	}
	return stored_wheel_find(fetch->transaction, &arrival->pool, arrival->wheel, trust_url,
				 &arrival->done, err);
}

/* Only the requirement is known of a lock's file that pip fetched, and of one whose copy was
 * discarded, so pip is asked again. What is worth keeping of it, the store will keep. */
static int locate_through_pip(struct session *session, struct wheel *wheel, rocstrap_error **err)
{
	const char *requirement =
		pool_printf(session->pool, "%s==%s", wheel->name, wheel->version_text);
	struct tool_request request = {
		.requirement = requirement,
		.abi = text_after(wheel->abi_tag, "cp3") ? wheel->abi_tag : NULL,
		.uncached = true,
	};
	const char *complaint;
	struct wheel found;

	if (python_tool_find(session, &request, &found, &complaint, err) < 0)
		return -1;
	if (!found.url)
		return error_set(err, NOT_FOUND, "Name an index that has it with --index-url.",
				 "cannot get %s: %s", requirement,
				 complaint ? complaint : "no such wheel");
	wheel->url = found.url;
	wheel->local_copy = found.local_copy;
	return 0;
}

/* Afterwards the file is either done, or claimed and ready to be fetched. */
static int prepare(struct arrival *arrival, rocstrap_error **err)
{
	struct wheel *wheel = arrival->wheel;

	if (claim(arrival, err) < 0)
		return -1;
	if (look_for_copy(arrival, err) < 0)
		return -1;
	if (arrival->done) {
		release_claim(arrival);
		return 0;
	}
	if (!wheel->local_copy && text_after(wheel->url, PIP_URL_PREFIX))
		return locate_through_pip(arrival->fetch->session, wheel, err);
	if (!wheel->sha256)
		return http_need_trust(&arrival->fetch->session->http, wheel->url, err);
	return 0;
}

static int fetch_missing(struct fetch *fetch, const arrival_list *arrivals, rocstrap_error **err)
{
	FOR_EACH(arrival, *arrivals)
		if (prepare(*arrival, err) < 0)
			return -1;
	for (int attempts = 0;; attempts++) {
		AUTO_POOL(pool);
		arrival_list pending = { 0 };

		FOR_EACH(arrival, *arrivals)
			if (!(*arrival)->done)
				ARRAY_ADD(pool, &pending, *arrival);
		if (!pending.count)
			return 0;
		if (attempt_fetch(fetch, &pending, attempts, err) < 0)
			return -1;
	}
}

static struct arrival *new_arrival(struct fetch *fetch, struct wheel *wheel, const char *drafts)
{
	struct pool *pool = fetch->session->pool;
	struct arrival *arrival = pool_alloc(pool, sizeof *arrival);
	const char *key = stored_wheel_key(pool, wheel);

	*arrival = (struct arrival){
		.fetch = fetch,
		.wheel = wheel,
		.key = key,
		.drafts = drafts,
		.spool_path = store_path(&fetch->transaction->store, pool, STORE_DOWNLOADS, key),
		.claim_fd = -1,
	};
	return arrival;
}

static void release_arrival(struct arrival *arrival)
{
	struct wheel *wheel = arrival->wheel;

	/* A hash that was learnt on the way lies in the pool that is released here. */
	wheel->sha256 = pool_strdup(arrival->fetch->session->pool, wheel->sha256);
	if (arrival->saved)
		wheel->local_copy = pool_strdup(arrival->fetch->session->pool, arrival->saved);
	release_claim(arrival);
	pool_release(&arrival->pool);
}

static int compare_keys(const void *left, const void *right)
{
	const struct arrival *const *first = left;
	const struct arrival *const *second = right;

	return strcmp((*first)->key, (*second)->key);
}

/* A draft beside its file would outlive a kill for good. A later run clears a scratch directory. */
static int make_drafts(const struct fetch *fetch, const char **drafts, rocstrap_error **err)
{
	if (directory_make(fetch->save_in, err) < 0)
		return -1;
	return scratch_make(fetch->session->pool, fetch->save_in, drafts, err);
}

int fetch_all(struct fetch *fetch, wheel_list *wheels, rocstrap_error **err)
{
	struct pool *pool = fetch->session->pool;
	AUTO_SCRATCH const char *drafts = NULL;
	arrival_list arrivals = { 0 };
	int result;

	if (fetch->save_in && make_drafts(fetch, &drafts, err) < 0)
		return -1;
	FOR_EACH(wheel, *wheels)
		ARRAY_ADD(pool, &arrivals, new_arrival(fetch, wheel, drafts));
	/* Every run claims its files in one order, so that none waits for another in a circle. */
	ARRAY_SORT(&arrivals, compare_keys);
	result = fetch_missing(fetch, &arrivals, err);
	FOR_EACH(arrival, arrivals)
		release_arrival(*arrival);
	return result;
}
