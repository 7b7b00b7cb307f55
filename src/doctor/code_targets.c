#include "doctor/code_targets.h"

#include <fnmatch.h>

#define GENERIC "generic"

const char *target_in_name(struct pool *pool, const char *name, const char *mark)
{
	const char *number = strstr(name, mark);
	const char *generic;
	size_t length;

	if (!number)
		return NULL;
	number += strlen(mark);
	generic = strstr(number, GENERIC);
	if (generic)
		length = (size_t)(generic - number) + strlen(GENERIC);
	else
		length = strspn(number, "0123456789abcdefX");
	return length ? pool_printf(pool, "gfx%.*s", (int)length, number) : NULL;
}

/* Generic code serves the targets that start like it: gfx11-generic serves gfx11*, and
 * gfx10-3-generic serves gfx103*. Only gfx9 has exceptions. */
static bool generic_code_covers(struct pool *pool, const char *offered, const char *target)
{
	string_list parts = text_split(pool, offered, "-_");
	const char *generation, *series;

	if (parts.count < 2)
		return false;
	generation = parts.items[0];
	series = parts.count > 2 ? parts.items[1] : "";
	if (text_equal(generation, "gfx9") && !*series)
		return text_matches(target, "gfx90[02469c]");
	if (text_equal(generation, "gfx9") && text_equal(target, "gfx950"))
		return true;
	return text_after(target, pool_printf(pool, "%s%s", generation, series)) != NULL;
}

static bool covers(struct pool *pool, const char *offered, const char *target)
{
	if (text_ends_with(offered, GENERIC))
		return generic_code_covers(pool, offered, target);
	/* In a family's name, such as gfx110X, the X stands for any digit. */
	return fnmatch(text_replace(pool, offered, "X", "?"), target, 0) == 0;
}

bool targets_cover(struct pool *pool, const string_list *offered, const char *target)
{
	FOR_EACH(other, *offered)
		if (covers(pool, *other, target))
			return true;
	return false;
}

/* An offered target that XLA accepts and whose code `name` can mostly run, or NULL. */
static const char *find_stand_in(const struct exam *exam, const string_list *offered,
				 const char *name)
{
	const struct target *target = target_find(name);

	/* The targets of gfx9 all differ. */
	if (target_major(name) <= 9)
		return NULL;
	FOR_EACH(other, *offered) {
		bool same_series = strncmp(*other, name, strlen("gfx110")) == 0;

		if (!target_find(*other) || target_refused(*other, exam->jax))
			continue;
		if (same_series || (target && text_equal(target->stand_in, *other)))
			return *other;
	}
	return NULL;
}

const char *remedy_for_code(const struct exam *exam, const string_list *offered, const char *target)
{
	const char *stand_in = find_stand_in(exam, offered, target);
	bool refused = target_refused(target, exam->jax);

	if (refused && exam_has_good_card(exam))
		return "Mend gpu-refused first: this machine has a better GPU.";
	if (stand_in)
		return pool_printf(
			exam->pool,
			"%s`export %s` makes it use the code for %s. AMD "
			"does not support that, at the risk of crashes or wrong results.",
			refused ? "" : "`rocstrap install` brings the right code. Failing that, ",
			exam_override_for(exam, target, stand_in), stand_in);
	if (refused)
		return "Mend gpu-refused first: device code alone would not help.";
	return pool_printf(exam->pool, "rocstrap install --gfx %s", target);
}

const char *remedy_for_rocms_code(const struct exam *exam, const string_list *offered,
				  const char *target)
{
	const char *of_sdk = sdk_remedy_for_target(exam, target);

	if (of_sdk && !target_refused(target, exam->jax))
		return of_sdk;
	return remedy_for_code(exam, offered, target);
}
