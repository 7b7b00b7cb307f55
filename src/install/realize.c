#include "install/realize.h"

#include "base/file.h"
#include "index/python_tool.h"
#include "install/plugin_fit.h"
#include "publish/assemble.h"
#include "publish/collect.h"
#include "publish/mend.h"
#include "publish/site.h"
#include "publish/verify.h"
#include "rocm/view.h"

/* Each costs a download of about 140 MB. */
enum {
	PLUGIN_TRIES_MAX = 4
};

/* A manifest that was cut short still reads, and would have only some of its wheels checked. */
static bool names_every_wheel(const struct environment *environment, const struct plan *plan)
{
	FOR_EACH(wheel, plan->wheels)
		if (!list_has(&environment->wheels, wheel->sha256))
			return false;
	return true;
}

static enum record_depth choose_depth(const struct transaction *transaction, struct pool *pool,
				      const struct environment *environment)
{
	if (transaction->thorough)
		return RECORD_THOROUGH;
	/* A copied site's store has other times, and no user could record having hashed it. */
	if (environment->in_site)
		return RECORD_QUICK;
	if (mend_is_due(environment))
		return RECORD_THOROUGH;
	/* A power cut may have emptied files that never reached the disk. */
	if (transaction->durable && !store_has_part(pool, environment->directory, PART_SYNCED))
		return RECORD_THOROUGH;
	return RECORD_QUICK;
}

/* Whether the store has the plan's environment whole. */
static bool find_sound(const struct transaction *transaction, struct pool *pool,
		       const struct plan *plan, const char *id, struct environment *environment)
{
	AUTO_POOL(scratch);
	struct record_check check = { .pool = scratch };

	if (store_read_environment(&transaction->store, pool, id, environment, NULL) < 0)
		return false;
	if (store_has_part(pool, environment->directory, PART_DAMAGED))
		return false;
	if (environment->view && !environment->in_site && view_is_outdated(environment->view))
		return false;
	if (!names_every_wheel(environment, plan))
		return false;
	check.depth = choose_depth(transaction, pool, environment);
	if (verify_environment(environment, &check, NULL) < 0)
		return false;
	return check.faults.count == 0;
}

/* Whether the site has the plan's environment whole, so that nothing need be fetched. */
static bool take_from_site(const struct fetch *fetch, const char *system_prefix,
			   struct installation *result)
{
	const struct transaction *transaction = fetch->transaction;
	struct pool *pool = fetch->session->pool;
	struct plan plan;
	const char *id;

	if (!site_has_plan(&transaction->store, pool, &result->plan, system_prefix,
			   !fetch->revalidate, &plan))
		return false;
	id = assemble_id(pool, &plan, system_prefix);
	if (!find_sound(transaction, pool, &plan, id, &result->environment)) {
		context_notify(transaction->ctx, ROCSTRAP_WARNING,
			       "the site's environment %s is damaged or unreadable; installing a "
			       "copy of your own",
			       id);
		return false;
	}
	result->plan = plan;
	return true;
}

/* An earlier run may have been killed between storing a wheel again and mending those who share it.
 */
static int finish_repairs(const struct transaction *transaction, const struct plan *plan,
			  rocstrap_error **err)
{
	AUTO_POOL(pool);
	string_list hashes = { 0 };
	bool mended;

	FOR_EACH(wheel, plan->wheels)
		list_add(pool, &hashes, wheel->sha256);
	return mend_sharers(transaction, &hashes, &mended, err);
}

/* Fetches the plan's wheels and makes their environment. *problems is as from
 * plugin_fit_problems(). With problems, a lone plugin is not published; a full environment is, for
 * `doctor` to examine. */
static int realize(struct fetch *fetch, struct installation *result, const char **problems,
		   rocstrap_error **err)
{
	const struct transaction *transaction = fetch->transaction;
	const rocstrap_rocm *system = result->selection.system;
	const char *system_prefix = system ? system->prefix : NULL;
	struct session *session = fetch->session;
	struct pool *pool = session->pool;
	struct environment staged;
	const char *id, *published;

	if (take_from_site(fetch, system_prefix, result)) {
		result->existed = true;
		*problems = plugin_fit_problems(session, system, &result->environment);
		return 0;
	}
	if (fetch_all(fetch, &result->plan.wheels, err) < 0)
		return -1;
	if (finish_repairs(transaction, &result->plan, err) < 0)
		return -1;
	id = assemble_id(pool, &result->plan, system_prefix);
	result->existed = false;
	if (find_sound(transaction, pool, &result->plan, id, &result->environment)) {
		result->existed = !transaction->repaired;
		*problems = plugin_fit_problems(session, system, &result->environment);
		return assemble_sync(transaction, pool, &result->environment, err);
	}
	if (assemble(transaction, pool, &result->plan, system_prefix, &staged, err) < 0)
		return -1;
	*problems = plugin_fit_problems(session, system, &staged);
	if (*problems) {
		/* The staging directory will be gone by the time anyone reads this. */
		published = store_path(&transaction->store, pool, STORE_ENVIRONMENTS, id);
		*problems = text_replace(pool, *problems, staged.directory, published);
		if (system)
			return directory_remove(staged.directory, err);
	}
	return assemble_publish(transaction, pool, &staged, &result->environment, err);
}

/* Replaces the plan by the next best one. *found is false if there is none. */
static int plan_again(struct session *session, struct plugin_veto *veto,
		      struct installation *result, bool *found, rocstrap_error **err)
{
	AUTO_ERROR *error = NULL;

	*found = plan_resolve(session, &result->selection, veto, &result->plan, &error) == 0;
	if (*found || rocstrap_error_code(error) == ROCSTRAP_ERROR_NOT_FOUND)
		return 0;
	return error_move(err, &error);
}

/* Unpacked, each takes half a gigabyte or more. */
static void discard_plugin(const struct transaction *transaction, struct wheel *plugin)
{
	AUTO_ERROR *error = NULL;

	python_tool_discard(plugin);
	if (collect_rejected_wheel(transaction, plugin->sha256, &error) < 0)
		context_notify(transaction->ctx, ROCSTRAP_WARNING, "%s stays in the store: %s",
			       plugin->filename, rocstrap_error_message(error));
}

/* Tries other plugins until one can load with the system's ROCm. */
static int realize_fitting_plugin(struct fetch *fetch, struct plugin_veto *veto,
				  struct installation *result, rocstrap_error **err)
{
	struct session *session = fetch->session;
	struct pool *pool = session->pool;
	string_list failures = { 0 };

	for (;;) {
		const char *filename = result->plan.wheels.items[0].filename;
		const char *problems;
		bool found;

		if (realize(fetch, result, &problems, err) < 0)
			return -1;
		if (!problems)
			return 0;
		discard_plugin(fetch->transaction, &result->plan.wheels.items[0]);
		list_add(pool, &veto->rejected, filename);
		list_addf(pool, &failures, "%s:%s", filename, problems);
		if (result->selection.follows_lock || failures.count == PLUGIN_TRIES_MAX)
			break;
		if (plan_again(session, veto, result, &found, err) < 0)
			return -1;
		if (!found)
			break;
		context_notify(session->ctx, ROCSTRAP_NOTE,
			       "%s cannot load with this ROCm; trying %s", filename,
			       result->plan.wheels.items[0].filename);
	}
	return error_set(err, UNSUPPORTED,
			 "Run `rocstrap install` for a full install, which brings its own ROCm.",
			 "no plugin can load with the ROCm at %s\n%s",
			 result->selection.system->prefix, list_join(pool, &failures, "\n"));
}

static int refuse_unloadable(struct pool *pool, const char *id, const char *problems,
			     rocstrap_error **err)
{
	const char *remedy = pool_printf(
		pool,
		"If these are ROCm's libraries, choose another pair with --rocm or "
		"--jax. If they are the system's, install them and run `rocstrap use %s`.",
		id);

	return error_set(err, UNSUPPORTED, remedy,
			 "environment %s is installed but was not made current, because its plugin "
			 "cannot load:%s",
			 id, problems);
}

static int warn_that_it_only_compiles(struct fetch *fetch, const struct installation *result,
				      rocstrap_error **err)
{
	const struct version *release = result->selection.rocm;
	const rocstrap_context *ctx = fetch->session->ctx;
	struct pool *pool = fetch->session->pool;
	const char *rocm = release ? pool_printf(pool, "ROCm %s", release->text) : "ROCm";
	const char *current;

	context_notify(ctx, ROCSTRAP_WARNING,
		       "found no %s outside rocstrap's store: this environment can compile "
		       "(`rocstrap compile --target`), but not run",
		       rocm);
	if (store_read_link(&fetch->transaction->store, pool, STORE_CURRENT, &current, err) < 0)
		return -1;
	if (current && !text_equal(current, result->environment.id))
		context_notify(ctx, ROCSTRAP_NOTE,
			       "it replaces %s as the current one; `rocstrap use -` goes back",
			       current);
	return 0;
}

int realize_plan(struct fetch *fetch, struct plugin_veto *veto, struct installation *result,
		 rocstrap_error **err)
{
	const char *problems;

	if (result->selection.system)
		return realize_fitting_plugin(fetch, veto, result, err);
	if (realize(fetch, result, &problems, err) < 0)
		return -1;
	if (problems)
		return refuse_unloadable(fetch->session->pool, result->environment.id, problems,
					 err);
	if (result->selection.kind == SELECT_PLUGIN)
		return warn_that_it_only_compiles(fetch, result, err);
	return 0;
}
