/* The variables that tell JAX where to compute. */
#include "doctor/python.h"

#define USUAL_PLATFORMS "export JAX_PLATFORMS=rocm,cpu"
#define FAILS "makes JAX fail with \"Unable to initialize backend\""
/* From here on "gpu" stands for oneapi too. */
#define FIRST_WITH_ONEAPI "0.10.1"

/* JAX insists on every platform in the list, but passes over cuda without an NVIDIA GPU. Gives why
 * it would fail on that one, as a clause; NULL if it would not. */
static const char *objection_to_platform(struct pool *pool, const char *name, const char *jax)
{
	if (text_matches(name, "rocm|cpu|cuda"))
		return NULL;
	if (!text_equal(name, "gpu"))
		return pool_printf(pool, FAILS ", unless it has %s too", name);
	if (version_before(jax, FIRST_WITH_ONEAPI))
		return NULL;
	return FAILS ": from JAX " FIRST_WITH_ONEAPI " on, gpu asks for Intel's oneapi too";
}

static bool prefers_cpu(const string_list *names)
{
	FOR_EACH(name, *names)
		if (!text_equal(*name, "cuda"))
			return text_equal(*name, "cpu");
	return false;
}

/* What is wrong with a list that includes ROCm, as a clause; NULL if nothing is. */
static const char *objection_to_list(struct pool *pool, const char *platforms, const char *jax)
{
	string_list names = text_split(pool, text_lower(pool, platforms), LIST_SEPARATORS);

	if (!text_equal(platforms, list_join(pool, &names, ",")))
		return FAILS ": it takes only names in lower case, with one comma between them";
	FOR_EACH(name, names) {
		const char *objection = objection_to_platform(pool, *name, jax);

		if (objection)
			return objection;
	}
	if (prefers_cpu(&names))
		return "has the CPU before ROCm, so JAX computes there by default";
	return NULL;
}

static bool check_list(struct exam *exam, const char *jax)
{
	const char *platforms = context_variable(exam->ctx, "JAX_PLATFORMS");
	const char *objection;

	if (!platforms)
		return false;
	if (jax_platforms_exclude_rocm(exam->ctx, exam->pool)) {
		exam_report(exam, FINDING_JAX_PLATFORMS, ROCSTRAP_WARNING, "unset JAX_PLATFORMS",
			    "JAX_PLATFORMS=%s leaves ROCm out, so JAX will not use an AMD GPU",
			    platforms);
		return true;
	}
	objection = objection_to_list(exam->pool, platforms, jax);
	if (objection)
		exam_report(exam, FINDING_JAX_PLATFORMS, ROCSTRAP_WARNING, USUAL_PLATFORMS,
			    "JAX_PLATFORMS=%s %s", platforms, objection);
	return objection != NULL;
}

/* This older variable names one platform, in any case of letters. */
static bool check_name(struct exam *exam)
{
	const char *name = context_variable(exam->ctx, "JAX_PLATFORM_NAME");
	const char *effect =
		"ask for another backend than ROCm's, or fail with \"Unknown backend\"";

	if (!name || text_matches(text_lower(exam->pool, name), "rocm|gpu"))
		return false;
	if (text_equal(text_lower(exam->pool, name), "cpu"))
		effect = "compute on the CPU by default";
	exam_report(exam, FINDING_JAX_PLATFORMS, ROCSTRAP_WARNING, "unset JAX_PLATFORM_NAME",
		    "JAX_PLATFORM_NAME=%s makes JAX %s", name, effect);
	return true;
}

bool check_platform_variables(struct exam *exam, const char *jax)
{
	bool by_list = check_list(exam, jax);
	bool by_name = check_name(exam);

	return by_list || by_name;
}
