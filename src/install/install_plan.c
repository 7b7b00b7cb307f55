/* Where the plan comes from: a lock, the indexes, or with no network the store. */
#include "install/install.h"

#include "index/catalog.h"
#include "index/python_tool.h"
#include "install/redirect.h"
#include "install/site_plan.h"

static bool release_meets(struct pool *pool, const struct version *wanted, const char *text)
{
	struct version release;

	if (!wanted)
		return true;
	return text && version_parse(pool, text, &release) && version_matches(wanted, &release);
}

/* Compares all but the kind. */
static bool plan_meets(struct pool *pool, const struct selection *selection,
		       const struct plan *plan)
{
	if (selection->devel && !plan_has_devel(plan))
		return false;
	if (plan_kind(plan) == SELECT_CPU)
		return true;
	FOR_EACH(target, selection->targets)
		if (plan_has_sdk(plan) && !list_has(&plan->targets, *target))
			return false;
	if (!release_meets(pool, selection->rocm, plan->rocm))
		return false;
	return release_meets(pool, selection->jax, plan->jax);
}

static void warn_if_lock_differs(struct session *session, const struct selection *wanted,
				 const struct plan *plan)
{
	bool wants_cpu = wanted->kind == SELECT_CPU;
	bool has_cpu = plan_kind(plan) == SELECT_CPU;
	bool other_backend = wanted->backend_named && wants_cpu != has_cpu;

	if (other_backend || !plan_meets(session->pool, wanted, plan))
		context_notify(
			session->ctx, ROCSTRAP_WARNING,
			"following %s, which differs from what was asked; --upgrade rewrites it",
			wanted->lock);
}

/* Somebody may have written a login into the lock's URLs. It moves to the session. */
static int accept_urls(struct session *session, wheel_list *wheels, rocstrap_error **err)
{
	FOR_EACH(wheel, *wheels) {
		if (!text_after(wheel->url, "http"))
			continue;
		if (http_accept_url(&session->http, wheel->url, &wheel->url, err) < 0)
			return -1;
	}
	return 0;
}

static int follow_lock(struct session *session, const struct selection *wanted,
		       struct installation *result, rocstrap_error **err)
{
	struct selection locked = *wanted;
	struct plan *plan = &result->plan;

	if (lock_read(session->pool, wanted->lock, plan, err) < 0)
		return -1;
	warn_if_lock_differs(session, wanted, plan);
	if (accept_urls(session, &plan->wheels, err) < 0)
		return -1;
	if (accept_urls(session, &plan->python_plugins, err) < 0)
		return -1;
	locked.kind = plan_kind(plan);
	locked.targets = plan->targets;
	locked.follows_lock = true;
	if (locked.kind != SELECT_PLUGIN)
		locked.system = NULL;
	result->selection = locked;
	/* A lock names the targets, but not the ROCm that a lone plugin will run on. */
	if (locked.kind == SELECT_PLUGIN &&
	    selection_complete(session, &locked, &result->selection, err) < 0)
		return -1;
	return redirect_lock(session, &result->selection, plan, err);
}

/* What an upgrade is not told anew, it keeps from the lock: it may well run on a machine without
 * those GPUs. Only a lock that was understood may be replaced. */
static int inherit_from_lock(struct pool *pool, struct selection *heir, rocstrap_error **err)
{
	struct plan old;
	struct stat status;

	/* An empty file, a pipe or a device holds nothing that could be lost. */
	if (stat(heir->lock, &status) == 0 && status.st_size == 0 && !S_ISDIR(status.st_mode))
		return 0;
	if (lock_read(pool, heir->lock, &old, err) < 0)
		return -1;
	if (heir->targets.count)
		return 0;
	heir->targets = old.targets;
	if (!heir->backend_named && heir->kind == SELECT_FULL) {
		heir->kind = plan_kind(&old);
		heir->devel = heir->devel || plan_has_devel(&old);
	}
	return 0;
}

/* The store also holds SDKs without a plugin, which were installed for a build or an image. */
static bool has_wanted_parts(const struct selection *selection, const struct plan *plan)
{
	if (selection->kind == SELECT_FULL)
		return plan_has_sdk(plan) && plan_plugin(plan);
	if (selection_has_sdk(selection))
		return plan_has_sdk(plan);
	return plan_kind(plan) == selection->kind;
}

bool install_plan_suits(struct pool *pool, const struct selection *selection,
			const struct plan *plan)
{
	return has_wanted_parts(selection, plan) && plan_meets(pool, selection, plan);
}

/* In the resolver's order: an SDK goes by its ROCm first, and a lone plugin by its JAX. */
static bool is_newer(const struct plan *plan, const struct plan *other)
{
	int by_rocm = version_compare_texts(plan->rocm, other->rocm);
	int by_jax = version_compare_texts(plan->jax, other->jax);
	bool rocm_decides = plan_has_sdk(plan) ? by_rocm != 0 : by_jax == 0;

	return rocm_decides ? by_rocm > 0 : by_jax > 0;
}

/* Gives the plan of the newest environment that meets the selection, or one without wheels. */
static int plan_from_store(struct session *session, const struct selection *selection,
			   struct plan *best, rocstrap_error **err)
{
	struct pool *pool = session->pool;
	environment_list all = { 0 };
	struct store store;

	*best = (struct plan){ 0 };
	if (store_open(session->ctx, pool, &store, err) < 0)
		return -1;
	if (store_read_environments(session->ctx, &store, pool, &all, err) < 0)
		return -1;
	FOR_EACH(environment, all) {
		const char *lock = store_part(pool, environment->directory, PART_LOCK);
		AUTO_ERROR *error = NULL;
		struct plan plan;

		if (lock_read(pool, lock, &plan, &error) < 0) {
			context_notify(session->ctx, ROCSTRAP_WARNING, "passing over %s: %s",
				       environment->id, rocstrap_error_message(error));
			continue;
		}
		if (!install_plan_suits(pool, selection, &plan))
			continue;
		if (!best->wheels.count || is_newer(&plan, best))
			*best = plan;
	}
	return 0;
}

static int plan_anew(struct session *session, const struct selection *wanted,
		     struct plugin_veto *veto, struct installation *result, rocstrap_error **err)
{
	AUTO_ERROR *error = NULL;

	if (selection_complete(session, wanted, &result->selection, err) < 0)
		return -1;
	if (plan_resolve(session, &result->selection, veto, &result->plan, &error) == 0)
		return 0;
	if (!session->http.offline || rocstrap_error_code(error) != ROCSTRAP_ERROR_NETWORK)
		return error_move(err, &error);
	if (plan_from_store(session, &result->selection, &result->plan, err) < 0)
		return -1;
	if (!result->plan.wheels.count)
		return error_move(err, &error);
	return 0;
}

static int make_plan(struct session *session, const struct selection *wanted,
		     struct plugin_veto *veto, struct installation *result, rocstrap_error **err)
{
	struct pool *pool = session->pool;
	struct selection selection = *wanted;
	const char *lock = selection.lock;
	mode_t lock_kind;

	*result = (struct installation){ 0 };
	if (!lock)
		return plan_anew(session, &selection, veto, result, err);
	if (fs_kind_checked(HOST_FS(pool), lock, &lock_kind, err) < 0)
		return -1;
	if (lock_kind && !selection.upgrade)
		return follow_lock(session, &selection, result, err);
	if (lock_kind && inherit_from_lock(pool, &selection, err) < 0)
		return -1;
	if (!fs_is_directory(HOST_FS(pool), path_parent(pool, lock)))
		return error_set(err, NOT_FOUND, "Make the directory first.",
				 "the lock %s cannot be written: its directory does not exist",
				 lock);
	return plan_anew(session, &selection, veto, result, err);
}

static string_list targets_without_code(struct pool *pool, const struct plan *plan,
					const string_list *targets)
{
	string_list lacking = { 0 };

	FOR_EACH(target, *targets)
		if (!plan_has_code_for(plan, *target))
			list_add(pool, &lacking, *target);
	return lacking;
}

static int refuse_other_gpus(struct pool *pool, const char *lock, const struct plan *plan,
			     const char *here, rocstrap_error **err)
{
	const char *locked = list_join(pool, &plan->targets, ",");
	const char *remedy =
		pool_printf(pool,
			    "To add this machine to the lock, pass --upgrade --gfx %s,%s. "
			    "To install for GPUs that are elsewhere, pass --gfx %s.",
			    locked, here, locked);

	return error_set(err, CONFLICT, remedy,
			 "the lock %s is for %s, and has no code for this machine's %s", lock,
			 locked, here);
}

/* Targets that came from a lock were chosen on another machine. Whoever names them knows that. */
static int check_lock_suits_machine(struct session *session, const struct selection *wanted,
				    const struct plan *plan, rocstrap_error **err)
{
	struct pool *pool = session->pool;
	string_list lacking = targets_without_code(pool, plan, &wanted->targets);
	string_list here = { 0 };
	const char *names;

	if (wanted->targets.count && !lacking.count)
		return 0;
	if (selection_machine_targets(session, plan->jax, &here, err) < 0)
		return -1;
	lacking = targets_without_code(pool, plan, &here);
	if (!lacking.count)
		return 0;
	names = list_join(pool, &lacking, ",");
	if (lacking.count == here.count)
		return refuse_other_gpus(pool, wanted->lock, plan, names, err);
	context_notify(session->ctx, ROCSTRAP_WARNING,
		       "the lock %s has no code for this machine's %s", wanted->lock, names);
	return 0;
}

int install_plan_with_veto(struct session *session, const struct selection *wanted,
			   struct plugin_veto *veto, struct installation *result,
			   rocstrap_error **err)
{
	if (wanted->for_python && python_tool_check_index(session, err) < 0)
		return -1;
	if (site_plan(session, wanted, veto, result, err) < 0)
		return -1;
	if (result->plan.wheels.count)
		return 0;
	if (make_plan(session, wanted, veto, result, err) < 0)
		return -1;
	if (!wanted->lock || !plan_has_sdk(&result->plan))
		return 0;
	return check_lock_suits_machine(session, wanted, &result->plan, err);
}

int install_plan(struct session *session, const struct selection *wanted,
		 struct installation *result, rocstrap_error **err)
{
	struct plugin_veto none = { 0 };

	return make_plan(session, wanted, &none, result, err);
}
