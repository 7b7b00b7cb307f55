/* Making each `rocstrap install` in a remedy take effect in the state that drew it. An install
 * changes the current environment, which is not what everyone uses. */
#include "doctor/fit.h"

#include "rocm/locate.h"
#include "store/settings.h"

#define INSTALL "rocstrap install"
#define WITHOUT_A_GPU \
	"With no AMD GPU here, run `" INSTALL " --backend cpu`, or name the target of a GPU that " \
	"is elsewhere, as in `" INSTALL " --gfx gfx942`."

/* What an install must be given, or rid of. */
struct obstacles {
	string_list variables; /* that would beat the new environment */
	const char *named;     /* what the caller has named instead of it; NULL if nothing */
	const char *venv;      /* the Python environment that must get it; NULL if none */
	bool set_to_cpu;       /* a setting makes the CPU backend the default */
};

static bool settings_choose_cpu(const struct exam *exam)
{
	rocstrap_context quiet = *exam->ctx;
	keyvalue_list settings = { 0 };
	const char *backend;

	/* What is wrong with the settings is for the install to say. */
	quiet.listener = NULL;
	if (settings_read(&quiet, exam->pool, &settings, NULL) < 0)
		return false;
	backend = settings_get(&settings, "backend");
	return backend && strcasecmp(backend, "cpu") == 0;
}

static const char *named_by_caller(const rocstrap_context *ctx)
{
	if (ctx->plugin && ctx->rocm_path)
		return "a plugin and a ROCm";
	if (ctx->plugin)
		return "a plugin";
	if (ctx->rocm_path)
		return "a ROCm";
	return ctx->environment ? "an environment" : NULL;
}

static struct obstacles find_obstacles(const struct exam *exam, const char *venv)
{
	struct obstacles found = { .venv = venv, .set_to_cpu = settings_choose_cpu(exam) };

	/* The hook holds its own choice. */
	if (venv)
		return found;
	if (context_variable(exam->ctx, "ROCSTRAP_ENV"))
		list_add(exam->pool, &found.variables, "ROCSTRAP_ENV");
	if (locate_named_plugin(exam->ctx, exam->pool))
		list_add(exam->pool, &found.variables, "ROCM_LIBRARY_PATH");
	found.named = named_by_caller(exam->ctx);
	return found;
}

/* Whether the text starts with an install that is meant to become the current environment. */
static bool is_plain_install(const char *command)
{
	return text_after(command, INSTALL) && !text_matches(command, "*--venv*|*--python*");
}

static const char *fit_command(struct pool *pool, const struct obstacles *obstacles,
			       const char *command)
{
	const char *rest = command + strlen(INSTALL);
	bool names_backend = strstr(command, "--backend") != NULL;
	string_list words = { 0 };

	if (obstacles->variables.count)
		list_addf(pool, &words, "unset %s &&", list_join(pool, &obstacles->variables, " "));
	list_add(pool, &words, INSTALL);
	if (obstacles->set_to_cpu && !names_backend)
		list_add(pool, &words, "--backend rocm");
	if (obstacles->venv && !names_backend)
		list_addf(pool, &words, "--venv %s", text_quote(pool, obstacles->venv));
	return pool_printf(pool, "%s%s", list_join(pool, &words, " "), rest);
}

static const char *fit_line(struct pool *pool, const struct obstacles *obstacles, const char *line)
{
	line = fit_command(pool, obstacles, line);
	if (!obstacles->named)
		return line;
	return pool_printf(pool, "%s  # then stop naming %s", line, obstacles->named);
}

/* In prose, commands stand between backticks. */
static const char *fit_prose(struct pool *pool, const struct obstacles *obstacles, const char *text)
{
	string_list pieces = { 0 };
	bool installs = false;

	for (bool quoted = false;; quoted = !quoted) {
		size_t length = strcspn(text, "`");
		const char *piece = pool_strndup(pool, text, length);

		if (quoted && is_plain_install(piece)) {
			piece = fit_command(pool, obstacles, piece);
			installs = true;
		}
		list_add(pool, &pieces, piece);
		if (!text[length])
			break;
		text += length + 1;
	}
	text = list_join(pool, &pieces, "`");
	if (!installs || !obstacles->named)
		return text;
	/* A line for the shell ends in a comment, and not in a sentence. */
	if (!text_ends_with(text, "."))
		return pool_printf(pool, "%s; after an install, stop naming %s", text,
				   obstacles->named);
	return pool_printf(pool, "%s After an install, stop naming %s.", text, obstacles->named);
}

/* A plain install asks the machine's GPUs for their targets. */
static bool needs_a_target(const struct exam *exam, const struct finding *finding)
{
	if (exam->gpus->list.count)
		return false;
	return finding->id == FINDING_ROCM_MISSING || finding->id == FINDING_PLUGIN_MISSING;
}

void fit_remedies(struct exam *exam, const char *venv)
{
	rocstrap_findings *findings = exam->findings;
	struct obstacles obstacles;

	if (exam->fitted == findings->list.count)
		return;
	obstacles = find_obstacles(exam, venv);
	for (; exam->fitted < findings->list.count; exam->fitted++) {
		struct finding *finding = &findings->list.items[exam->fitted];

		if (!venv && needs_a_target(exam, finding))
			finding->remedy = WITHOUT_A_GPU;
		if (is_plain_install(finding->remedy))
			finding->remedy = fit_line(exam->pool, &obstacles, finding->remedy);
		else if (finding->remedy)
			finding->remedy = fit_prose(exam->pool, &obstacles, finding->remedy);
	}
}
