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
