/* The variables that make a GPU pass for another target: one for all, and one for each node. */
#include "doctor/exam.h"
#include "gpu/masks.h"
#include "gpu/target.h"

#define OVERRIDE "HSA_OVERRIDE_GFX_VERSION"

static bool applies_to_some_gpu(const struct exam *exam, const char *name)
{
	if (text_equal(name, OVERRIDE))
		return true;
	FOR_EACH(gpu, exam->gpus->list) {
		const char *own_name = pool_printf(exam->pool, OVERRIDE "_%d", gpu->hsa_node);

		if (gpu->hsa_node >= 0 && text_equal(name, own_name))
			return true;
	}
	return false;
}

static void report_unused(struct exam *exam, const char *name)
{
	const char *remedy = pool_printf(
		exam->pool,
		"unset %s  # the number counts CPU nodes too: the first GPU here is %s_%d", name,
		OVERRIDE, exam->visible.items[0]->hsa_node);

	exam_report(exam, FINDING_OVERRIDE_UNUSED, ROCSTRAP_WARNING, remedy,
		    "%s names no GPU, and does nothing", name);
}

static void report_malformed(struct exam *exam, const char *name, const char *value)
{
	const char *remedy = pool_printf(
		exam->pool, "unset %s  # or give three decimal numbers: 10.3.0, 9.0.10", name);

	exam_report(exam, FINDING_OVERRIDE_MALFORMED, ROCSTRAP_ERROR, remedy,
		    "%s='%s' is malformed, which stops the runtime", name, value);
}

/* `variable` is NAME=value. */
static void check_variable(struct exam *exam, const char *variable)
{
	size_t name_length = strcspn(variable, "=");
	const char *name = pool_strndup(exam->pool, variable, name_length);
	const char *value = variable + name_length + 1;
	const char *target;

	if (!applies_to_some_gpu(exam, name)) {
		if (exam->visible.count)
			report_unused(exam, name);
		return;
	}
	if (!mask_read_override(exam->pool, value, &target))
		report_malformed(exam, name, value);
}

/* The variable for all GPUs would harm those of other targets, and loses to one for a node. */
static bool one_variable_serves(const struct exam *exam, const char *target)
{
	FOR_EACH(gpu, exam->gpus->list)
		if (gpu->hsa_node >= 0 && !text_equal(gpu->gfx, target))
			return false;
	FOR_EACH(variable, exam->ctx->variables)
		if (text_matches(*variable, OVERRIDE "_[0-9]*=*"))
			return false;
	return true;
}

const char *exam_override_for(const struct exam *exam, const char *target, const char *stand_in)
{
	struct pool *pool = exam->pool;
	const char *value = target_override_value(pool, stand_in);
	string_list words = { 0 };

	FOR_EACH(gpu, exam->gpus->list)
		if (gpu->hsa_node >= 0 && text_equal(gpu->gfx, target))
			list_addf(pool, &words, OVERRIDE "_%d=%s", gpu->hsa_node, value);
	if (!words.count || one_variable_serves(exam, target))
		return pool_printf(pool, OVERRIDE "=%s", value);
	return list_join(pool, &words, " ");
}

/* Whether the GPU has the right override now, or is the best hope of a machine with no good card.
 */
static bool needs_override(const struct exam *exam, const rocstrap_gpu *gpu,
			   const struct target *target)
{
	if (!target || !target->stand_in || gpu->hsa_node < 0)
		return false;
	return text_equal(target->stand_in, gpu->effective_gfx) || !exam_has_good_card(exam);
}

/* The GPUs that the variable was meant for get an override of their own. */
static const char *remedy_for_harm(const struct exam *exam, const char *name)
{
	struct pool *pool = exam->pool;
	string_list assignments = { 0 };
	string_list targets = { 0 };

	FOR_EACH(gpu, exam->gpus->list) {
		const struct target *target = target_find(gpu->gfx);

		if (!needs_override(exam, gpu, target))
			continue;
		list_add_new(pool, &assignments,
			     exam_override_for(exam, target->name, target->stand_in));
		list_add_new(pool, &targets, target->name);
	}
	if (!targets.count)
		return pool_printf(pool, "unset %s", name);
	return pool_printf(pool, "unset %s; export %s  # for %s alone", name,
			   list_join(pool, &assignments, " "), list_join(pool, &targets, " and "));
}

/* Such an override is often set because the ROCm has no code for the GPU's own target. */
static const char *remedy_for_needless(const struct exam *exam, const rocstrap_gpu *gpu)
{
	return pool_printf(
		exam->pool,
		"Run `%s`. If this ROCm has no code for %s, also run `rocstrap install`.",
		remedy_for_harm(exam, gpu->variable), gpu->gfx);
}

static void judge_relabelling(struct exam *exam, const rocstrap_gpu *gpu)
{
	const char *effect = pool_printf(exam->pool, "%s=%s makes %s pass for %s", gpu->variable,
					 context_getenv(exam->ctx, gpu->variable),
					 gpu_label(exam->pool, gpu), gpu->effective_gfx);
	bool is_known = target_find(gpu->gfx) != NULL;

	if (is_known && !target_can_pass_for(gpu->gfx, gpu->effective_gfx))
		exam_report(exam, FINDING_OVERRIDE_HARMFUL, ROCSTRAP_ERROR,
			    remedy_for_harm(exam, gpu->variable), "%s, whose code it cannot run",
			    effect);
	else if (is_known && !target_refused(gpu->gfx, exam->jax))
		exam_report(exam, FINDING_OVERRIDE_HARMFUL, ROCSTRAP_WARNING,
			    remedy_for_needless(exam, gpu), "%s, although XLA accepts it as it is",
			    effect);
	else
		exam_report(exam, FINDING_OVERRIDE_ACTIVE, ROCSTRAP_NOTE, NULL,
			    "%s, which AMD does not support", effect);
}

static void report_dropped(struct exam *exam, const rocstrap_gpu *gpu)
{
	int severity = exam->visible.count ? ROCSTRAP_WARNING : ROCSTRAP_ERROR;

	exam_report(exam, FINDING_OVERRIDE_UNKNOWN, severity,
		    pool_printf(exam->pool, "unset %s", gpu->variable),
		    "%s, so the runtime drops the GPU without a word", gpu->reason);
}

void check_overrides(struct exam *exam)
{
	FOR_EACH(variable, exam->ctx->variables)
		if (text_matches(*variable, OVERRIDE "=*|" OVERRIDE "_[0-9]*=*"))
			check_variable(exam, *variable);

	FOR_EACH(gpu, exam->gpus->list) {
		bool is_relabelled = gpu->gfx && !text_equal(gpu->gfx, gpu->effective_gfx);

		if (gpu->cause == GPU_UNKNOWN_OVERRIDE)
			report_dropped(exam, gpu);
		else if (gpu->hip_index >= 0 && is_relabelled)
			judge_relabelling(exam, gpu);
	}
}
