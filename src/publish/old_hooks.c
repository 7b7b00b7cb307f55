#include "publish/old_hooks.h"

#include "base/file.h"
#include "base/scratch.h"
#include "jax/hook.h"

#include "build.h"

#include <errno.h>
#include <unistd.h>

struct retirement {
	struct pool *pool;
	const char *area;
	const char *successor; /* the name of this build's hook */
	string_list names;
	bool dry_run;
	struct collected *collected;
};

/* False for a link to one, which a hook that was retired has become. */
static bool is_real_directory(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Only a later release is sure to read all that an earlier one stored. */
static bool is_no_newer(struct pool *pool, const char *hook)
{
	const char *release = fs_read_word(HOST_FS(pool), path_join(pool, hook, JAX_HOOK_RELEASE));

	return release && version_compare_texts(release, ROCSTRAP_VERSION) <= 0;
}

/* Linux follows only so many links in a row. */
static int redirect_links(const struct retirement *retirement, const char *retired,
			  rocstrap_error **err)
{
	FOR_EACH(name, retirement->names) {
		const char *path = path_join(retirement->pool, retirement->area, *name);

		if (!text_equal(file_read_link(retirement->pool, path), retired))
			continue;
		if (file_replace_link(path, retirement->successor, err) < 0)
			return -1;
	}
	return 0;
}

static int replace_by_link(const struct retirement *retirement, const char *hook,
			   rocstrap_error **err)
{
	AUTO_SCRATCH const char *scratch = NULL;
	const char *link;

	if (scratch_make(retirement->pool, retirement->area, &scratch, err) < 0)
		return -1;
	link = path_join(retirement->pool, scratch, "link");
	if (symlink(retirement->successor, link) < 0)
		return error_from_errno(err, errno, "cannot make the link %s", link);

	HOLD_SIGNALS();
	return directory_swap(link, hook, err);
}

static int retire(const struct retirement *retirement, const char *name, rocstrap_error **err)
{
	struct pool *pool = retirement->pool;
	const char *hook = path_join(pool, retirement->area, name);
	const char *library = path_join(pool, hook, JAX_HOOK_PATH_PACKAGE "/" JAX_HOOK_LIBRARY);
	AUTO_CLOSE int lock = -1;
	struct stat status;

	if (!is_real_directory(hook) || !is_no_newer(pool, hook) || stat(library, &status) < 0)
		return 0;
	/* A Python holds a shared lock on the library that it has loaded. */
	if (file_lock(library, false, &lock, err) < 0)
		return -1;
	if (lock < 0)
		return 0;
	if (!retirement->dry_run && replace_by_link(retirement, hook, err) < 0)
		return -1;
	retirement->collected->hooks++;
	retirement->collected->bytes += status.st_size;
	return retirement->dry_run ? 0 : redirect_links(retirement, name, err);
}

int old_hooks_retire(const struct transaction *transaction, bool dry_run,
		     struct collected *collected, rocstrap_error **err)
{
	AUTO_POOL(pool);
	AUTO_CLOSE int lock = -1;
	struct retirement retirement = {
		.pool = pool,
		.area = store_path(&transaction->store, pool, STORE_HOOKS, NULL),
		.dry_run = dry_run,
		.collected = collected,
	};

	if (jax_hook_name(transaction->ctx, pool, &retirement.successor, NULL) < 0)
		return 0;
	/* Two builds that collected at once could each make the other's hook a link to its own. */
	if (transaction_lock(transaction, &lock, err) < 0)
		return -1;
	if (!is_real_directory(path_join(pool, retirement.area, retirement.successor)))
		return 0;
	if (store_list(&transaction->store, pool, STORE_HOOKS, &retirement.names, err) < 0)
		return -1;
	FOR_EACH(name, retirement.names) {
		AUTO_ERROR *error = NULL;

		if (text_equal(*name, retirement.successor))
			continue;
		if (retire(&retirement, *name, &error) < 0)
			context_notify(transaction->ctx, ROCSTRAP_NOTE, "left alone: %s",
				       rocstrap_error_message(error));
	}
	return 0;
}
