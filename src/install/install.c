/* The steps of an install, in their order. */
#include "install/install.h"

#include "base/file.h"
#include "index/python_tool.h"
#include "install/any_python.h"
#include "install/lock_file.h"
#include "install/pythons.h"
#include "install/realize.h"
#include "install/venv.h"
#include "jax/hook.h"
#include "store/hold.h"

/* This process goes on to use the environment, so nobody may remove it. */
static int hold_for_good(struct pool *pool, const struct environment *environment,
			 rocstrap_error **err)
{
	AUTO_CLOSE int hold = -1;

	if (hold_take(pool, environment, &hold, err) < 0)
		return -1;
	return hold_keep(hold, err);
}

/* `verify` advises an environment's own lock. It may have found what only hashing shows, and may
 * have been unable to leave word of that in the store. */
static bool is_repair(const struct store *store, struct pool *pool, const char *lock)
{
	const struct fs *fs = HOST_FS(pool);
	const char *real_lock = lock ? fs_realpath(fs, lock) : NULL;

	FOR_EACH(root, store->roots) {
		const char *area = store_path_in(*root, pool, STORE_ENVIRONMENTS, NULL);
		const char *real_area = fs_realpath(fs, area);

		if (real_area && real_lock && path_within(real_lock, real_area))
			return true;
	}
	return false;
}

/* Whoever sets up one project may not expect `run` and `exec` to change everywhere. */
static int make_current_beside_venv(const struct transaction *transaction, const struct venv *venv,
				    const char *current, struct installation *result,
				    rocstrap_error **err)
{
	const char *id = result->environment.id;

	/* A plugin for this Python environment's own SDK is of no use to other work. */
	result->left_current = venv->contents.sdk && result->selection.system;
	if (result->left_current)
		return 0;
	if (transaction_make_current(transaction, id, err) < 0)
		return -1;
	if (current && !text_equal(current, id))
		context_notify(transaction->ctx, ROCSTRAP_WARNING,
			       "%s replaces %s as the current environment; `rocstrap use -` goes "
			       "back, and %s keeps this one",
			       id, current, venv->python.directory);
	return 0;
}

/* Those who use the store may be unable to write to it. `env` and `exec` try again if this fails,
 * and say why. */
static void provide_hook(struct session *session, const struct transaction *transaction,
			 const struct environment *environment)
{
	const char *directory;

	if (!environment->in_site && !environment_is_cpu(environment))
		jax_hook_publish(session->ctx, session->pool, &transaction->store, &directory,
				 NULL);
}

static int install_once(struct session *session, const struct selection *wanted,
			const struct install_options *options, const string_list *abis,
			struct progress progress, struct installation *result, bool *overtaken,
			rocstrap_error **err)
{
	enum durability durability = options->no_sync ? STORE_VOLATILE : STORE_DURABLE;
	struct selection selection = *wanted;
	struct plugin_veto veto = { 0 };
	AUTO_TRANSACTION(transaction);
	struct fetch fetch = {
		.session = session,
		.transaction = &transaction,
		.progress = progress,
		.revalidate = options->upgrade,
	};
	const char *current, *previous;
	bool has_venv = options->venv && *options->venv;
	AUTO_VENV(venv);

	selection.upgrade = options->upgrade;
	if (has_venv) {
		if (venv_open(session, options->venv, &selection, &venv, err) < 0)
			return -1;
		veto = (struct plugin_veto){ .judge = venv_judge, .user = &venv };
	}
	if (install_plan_with_veto(session, &selection, &veto, result, err) < 0)
		return -1;
	if (has_venv && venv_accept(&venv, result, err) < 0)
		return -1;
	if (options->dry_run)
		return 0;
	/* A new lock must pin what the index serves now, not what a URL once held. */
	if (result->selection.lock && !result->selection.follows_lock)
		fetch.revalidate = true;
	if (transaction_open(session->ctx, session->pool, durability, &transaction, err) < 0)
		return -1;
	transaction.thorough = is_repair(&transaction.store, session->pool, selection.lock);
	/* Links that are not ours must stop the install before it changes a venv or a lock. */
	if (transaction_read_links(&transaction, session->pool, &current, &previous, err) < 0)
		return -1;
	if (realize_plan(&fetch, &veto, result, err) < 0)
		return -1;
	if (hold_for_good(session->pool, &result->environment, err) < 0)
		return -1;
	provide_hook(session, &transaction, &result->environment);
	if (pythons_install(&fetch, result, abis, err) < 0)
		return -1;
	if (!selection.for_python && any_python_provide(&fetch, result, err) < 0)
		return -1;
	if (has_venv && venv_prepare(&venv, &fetch, result, err) < 0)
		return -1;
	if (lock_file_write(session->pool, result, transaction.durable, overtaken, err) < 0)
		return -1;
	if (*overtaken)
		return 0;
	if (!has_venv)
		return transaction_make_current(&transaction, result->environment.id, err);
	if (venv_commit(&venv, &transaction, &result->environment, err) < 0)
		return -1;
	return make_current_beside_venv(&transaction, &venv, current, result, err);
}

int install_run(struct session *session, const struct selection *wanted,
		const struct install_options *options, struct progress progress,
		struct installation *result, rocstrap_error **err)
{
	struct selection selection = *wanted;
	string_list abis;
	bool added;

	if (pythons_parse(session->pool, &options->pythons, &abis, err) < 0)
		return -1;
	selection.for_python = abis.count || (options->venv && *options->venv);
	if (selection.for_python &&
	    python_tool_set_index(session, options->selection.python_index, err) < 0)
		return -1;
	if (pythons_add_to_used(session, &selection, options, &abis, progress, result, &added,
				err) < 0)
		return -1;
	if (added)
		return 0;
	for (;;) {
		bool overtaken = false;

		if (install_once(session, &selection, options, &abis, progress, result, &overtaken,
				 err) < 0)
			return -1;
		if (!overtaken)
			return 0;
		context_notify(session->ctx, ROCSTRAP_NOTE,
			       "another run wrote %s first; starting again from it", wanted->lock);
	}
}

int install_aside(struct session *session, struct progress progress, struct installation *result,
		  rocstrap_error **err)
{
	AUTO_TRANSACTION(transaction);
	struct fetch fetch = { .session = session,
			       .transaction = &transaction,
			       .progress = progress };
	struct plugin_veto none = { 0 };

	if (transaction_open(session->ctx, session->pool, STORE_DURABLE, &transaction, err) < 0)
		return -1;
	if (realize_plan(&fetch, &none, result, err) < 0)
		return -1;
	return hold_for_good(session->pool, &result->environment, err);
}
