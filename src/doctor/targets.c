/* Whether XLA accepts the GPUs that HIP shows, and whether they go together. */
#include "doctor/exam.h"
#include "gpu/target.h"

/* How much a target is worth keeping, the weightiest consideration first. */
struct merit {
	bool accepted;
	bool discrete;
	long compute_units; /* of all the visible GPUs of that target */
};

static struct merit merit_of(const struct exam *exam, const rocstrap_gpu *gpu)
{
	struct merit merit = {
		.accepted = !target_refused(gpu->effective_gfx, exam->jax),
		.discrete = gpu->integrated <= 0,
	};

	/* An unknown number of units is -1, which must not count against the target. */
	FOR_EACH(other, exam->visible)
		if (text_equal((*other)->effective_gfx, gpu->effective_gfx))
			merit.compute_units += (*other)->compute_units + 1;
	return merit;
}

static bool is_better(struct merit a, struct merit b)
{
	if (a.accepted != b.accepted)
		return a.accepted;
	if (a.discrete != b.discrete)
		return a.discrete;
	return a.compute_units > b.compute_units;
}

/* The visible target that is most worth keeping; NULL if no GPU is visible. */
static const char *best_target(const struct exam *exam)
{
	struct merit best_merit = { .compute_units = -1 };
	const char *best = NULL;

	FOR_EACH(gpu, exam->visible) {
		struct merit merit = merit_of(exam, *gpu);

		if (is_better(merit, best_merit)) {
			best_merit = merit;
			best = (*gpu)->effective_gfx;
		}
	}
	return best;
}

/* The shell command that hides the GPUs of every other target. */
static const char *mask_for(const struct exam *exam, const char *target)
{
	struct pool *pool = exam->pool;
	variable_list variables = { 0 };
	gpu_selection kept = { 0 };
	string_list words = { 0 };

	FOR_EACH(gpu, exam->visible)
		if (text_equal((*gpu)->effective_gfx, target))
			ARRAY_ADD(pool, &kept, *gpu);
	variables_for_gpus(exam->ctx, pool, &kept, &variables);
	FOR_EACH(variable, variables)
		list_addf(pool, &words, "%s=%s", variable->name, variable->value);
	return pool_printf(pool, "export %s  # keeps %s", list_join(pool, &words, " "), target);
}

static string_list visible_targets(const struct exam *exam)
{
	string_list targets = { 0 };

	FOR_EACH(gpu, exam->visible)
		list_add_new(exam->pool, &targets, (*gpu)->effective_gfx);
	return targets;
}

/* The targets that HIP would show once whatever hides the GPUs is mended. */
static string_list hidden_targets(const struct exam *exam)
{
	string_list targets = { 0 };

	FOR_EACH(gpu, exam->gpus->list) {
		bool override_must_go = gpu->cause == GPU_UNKNOWN_OVERRIDE;

		list_add_new(exam->pool, &targets,
			     override_must_go ? gpu->gfx : gpu->effective_gfx);
	}
	return targets;
}

/* A good card that a mask hides while no other is visible, as when the mask was copied from a
 * machine with no integrated GPU. NULL if there is none. */
static const rocstrap_gpu *find_masked_card(const struct exam *exam)
{
	if (exam_any_good_card(exam, &exam->visible))
		return NULL;
	FOR_EACH(gpu, exam->gpus->list) {
		bool is_masked = gpu->cause == GPU_ROCR_MASK || gpu->cause == GPU_HIP_MASK;

		if (is_masked && exam_is_good_card(exam, gpu))
			return gpu;
	}
	return NULL;
}

static void check_masked_card(struct exam *exam)
{
	const rocstrap_gpu *card = find_masked_card(exam);

	if (card && exam->visible.count)
		exam_report(exam, FINDING_MASK_HIDES_BEST, ROCSTRAP_WARNING, NULL,
			    "%s hides %s, and leaves only %s", card->variable,
			    gpu_label(exam->pool, card),
			    gpu_label(exam->pool, exam->visible.items[0]));
}

/* A GPU that only an override makes pass for that target, or NULL. */
static const rocstrap_gpu *find_relabelled(const struct exam *exam, const char *target)
{
	FOR_EACH(gpu, exam->visible)
		if (text_equal((*gpu)->effective_gfx, target) && !text_equal((*gpu)->gfx, target))
			return *gpu;
	return NULL;
}

/* A card is worth an override even if the integrated GPU beside it works. */
static bool is_worth_override(const struct exam *exam, const struct target *target)
{
	return !target->integrated && !exam_has_good_card(exam);
}

static const char *remedy_for_refusal(const struct exam *exam, const struct target *target,
				      bool some_accepted)
{
	const char *best = best_target(exam);
	const rocstrap_gpu *relabelled = find_relabelled(exam, target->name);

	if (relabelled && !target_refused(relabelled->gfx, exam->jax))
		return pool_printf(exam->pool, "unset %s", relabelled->variable);
	if (find_masked_card(exam))
		return finding_kind(FINDING_MASK_HIDES_BEST)->remedy;
	if (some_accepted && best && !is_worth_override(exam, target))
		return mask_for(exam, best);
	if (target->stand_in)
		return target_override_remedy(
			exam->pool, target,
			exam_override_for(exam, target->name, target->stand_in));
	return target_refusal_remedy(exam->pool, target->name);
}

static void judge_target(struct exam *exam, const char *name, bool some_accepted)
{
	const struct target *target = target_find(name);
	const char *remedy;

	if (!target) {
		exam_report(exam, FINDING_GPU_UNKNOWN, ROCSTRAP_WARNING, NULL,
			    "this rocstrap does not know %s, nor whether XLA accepts it", name);
		return;
	}
	if (!target_refused(name, exam->jax))
		return;
	remedy = remedy_for_refusal(exam, target, some_accepted);
	if (some_accepted)
		exam_report(exam, FINDING_GPU_REFUSED, ROCSTRAP_NOTE, remedy,
			    "XLA refuses %s; rocstrap hides it, but a program started without "
			    "`rocstrap exec` can fail on it",
			    name);
	else
		exam_report(exam, FINDING_GPU_REFUSED, ROCSTRAP_ERROR, remedy, "XLA refuses %s",
			    name);
}

static bool accepts_any(const struct exam *exam, const string_list *targets)
{
	FOR_EACH(target, *targets)
		if (!target_refused(*target, exam->jax))
			return true;
	return false;
}

/* The mask would hide a card for which gpu-refused offers an override, so the user must choose. */
static const char *remedy_for_mixture(const struct exam *exam, const string_list *visible)
{
	const char *best = best_target(exam);
	const char *mask = mask_for(exam, best);

	FOR_EACH(name, *visible) {
		const struct target *target = target_find(*name);

		if (!target || !target->stand_in || text_equal(*name, best))
			continue;
		if (target_refused(*name, exam->jax) && is_worth_override(exam, target))
			return pool_printf(exam->pool,
					   "%s; to use %s instead, mend gpu-refused first", mask,
					   *name);
	}
	return mask;
}

void check_targets(struct exam *exam)
{
	string_list visible = visible_targets(exam);
	/* With none visible, the doctor says now what would come up next. */
	string_list judged = visible.count ? visible : hidden_targets(exam);
	bool some_accepted = accepts_any(exam, &judged);

	check_masked_card(exam);
	FOR_EACH(target, judged)
		judge_target(exam, *target, some_accepted);
	if (visible.count > 1)
		exam_report(exam, FINDING_GPU_MIXED, ROCSTRAP_WARNING,
			    remedy_for_mixture(exam, &visible),
			    "GPUs of different architectures are visible at once (%s); XLA can "
			    "then compile for the wrong one, and say \"unsupported target\"",
			    list_join(exam->pool, &visible, ", "));
}
