#include "index/python_tool.h"

#include "base/companion.h"
#include "base/file.h"
#include "net/trust.h"
#include "net/url.h"

#include <unistd.h>

/* The wheels hold no Python code that we run, so the interpreter's version must rule none out. */
#define PIP_DOWNLOAD \
	"download --no-deps --only-binary=:all: --ignore-requires-python --no-input --quiet " \
	"--disable-pip-version-check --dest"
/* uv cannot download, but its PEP 751 lock names each wheel's URL and hash on one line. */
#define UV_COMPILE \
	"pip compile --no-deps --only-binary=:all: --no-python-downloads " \
	"--format=pylock.toml --no-header"

enum tool_kind {
	TOOL_PIP,
	TOOL_UV,
};

struct tool {
	const char *program, *words;
	enum tool_kind kind;
};

/* In order of preference. */
static const struct tool tools[] = {
	{ "pip", PIP_DOWNLOAD, TOOL_PIP },
	{ "pip3", PIP_DOWNLOAD, TOOL_PIP },
	{ "uv", UV_COMPILE, TOOL_UV },
};

struct question {
	const rocstrap_context *ctx;
	struct pool *pool;
	const char *scratch;
	const struct tool_request *request;
	string_list argv; /* the tool and its words, so far without operands */
};

const char *python_version_of_abi(struct pool *pool, const char *abi)
{
	return pool_printf(pool, "3.%s", text_after(abi, "cp3"));
}

/* The tools take no letter after the version. */
static const char *version_flag(const struct question *question)
{
	const char *abi = question->request->abi;
	const char *version = python_version_of_abi(question->pool, abi ? abi : "cp313");

	return pool_printf(question->pool, "--python-version=%.*s",
			   (int)strspn(version, "0123456789."), version);
}

/* A tool that is interrupted leaves its temporary files, so they must lie among ours. */
static int run_tool(const struct question *question, string_list *lines, const char **complaint,
		    rocstrap_error **err)
{
	rocstrap_context *ctx;
	int result;

	if (context_copy(question->ctx, &ctx, err) < 0)
		return -1;
	result = rocstrap_context_setenv(ctx, "TMPDIR", question->scratch, err);
	if (result == 0)
		result = child_run(ctx, question->pool, &question->argv, lines, complaint, err);
	rocstrap_context_free(ctx);
	return result;
}

/* One requirement may be tried for several Pythons in a row. */
static void announce_pip(const struct question *question)
{
	const struct tool_request *request = question->request;
	struct pool *pool = question->pool;
	const char *wanted = request->requirement;

	if (request->abi)
		wanted = pool_printf(pool, "%s for Python %s", wanted,
				     python_version_of_abi(pool, request->abi));
	context_notify(question->ctx, ROCSTRAP_NOTE, "fetching %s with pip", wanted);
}

static int ask_pip(struct question *question, struct wheel *wheel, const char **complaint,
		   rocstrap_error **err)
{
	struct pool *pool = question->pool;
	const char *prefix = path_join(pool, question->scratch, "pip");
	string_list names = { 0 };
	const char *directory;

	if (directory_make_unique(pool, prefix, &directory, err) < 0)
		return -1;
	list_add(pool, &question->argv, directory);
	list_add(pool, &question->argv, question->request->requirement);
	if (question->request->abi) {
		list_add(pool, &question->argv, version_flag(question));
		list_addf(pool, &question->argv, "--abi=%s", question->request->abi);
	}
	if (question->request->uncached)
		list_add(pool, &question->argv, "--no-cache-dir");
	announce_pip(question);
	if (run_tool(question, NULL, complaint, err) < 0)
		return -1;
	if (*complaint)
		return 0;
	if (fs_list_checked(HOST_FS(pool), directory, "*.whl", &names, err) < 0)
		return -1;
	if (!names.count || !wheel_parse_name(pool, names.items[0], wheel))
		return 0;
	wheel->local_copy = path_join(pool, directory, names.items[0]);
	wheel->url = pool_printf(pool, PIP_URL_PREFIX "%s==%s", wheel->name, wheel->version_text);
	return 0;
}

/* The value in `key = "value"`, or NULL. */
static const char *toml_text(struct pool *pool, const char *line, const char *key)
{
	const char *opening = pool_printf(pool, "%s = \"", key);
	const char *found = strstr(line, opening);
	const char *value;

	if (!found)
		return NULL;
	value = found + strlen(opening);
	return pool_strndup(pool, value, strcspn(value, "\""));
}

/* False unless this line of uv's lock describes a wheel. */
static bool parse_uv_line(struct pool *pool, const char *line, struct wheel *wheel)
{
	const char *url = toml_text(pool, line, "url");
	const char *path = toml_text(pool, line, "path");
	const char *sha256 = toml_text(pool, line, "sha256");

	if (!url && path)
		url = url_from_path(pool, path);
	if (!url || !wheel_parse_name(pool, url_filename(pool, url), wheel))
		return false;
	wheel->url = text_redact(pool, url);
	wheel->sha256 = is_sha256(sha256) ? sha256 : NULL;
	return true;
}

static int ask_uv(struct question *question, struct wheel *wheel, const char **complaint,
		  rocstrap_error **err)
{
	struct pool *pool = question->pool;
	const char *input = path_join(pool, question->scratch, "requirements.in");
	const char *requirement = question->request->requirement;
	string_list lines = { 0 };

	if (file_replace(input, requirement, strlen(requirement), false, err) < 0)
		return -1;
	list_add(pool, &question->argv, input);
	list_add(pool, &question->argv, version_flag(question));
	if (run_tool(question, &lines, complaint, err) < 0)
		return -1;
	if (*complaint)
		return 0;
	FOR_EACH(line, lines) {
		struct wheel listed = { 0 };

		if (!parse_uv_line(pool, *line, &listed))
			continue;
		if (question->request->abi && !text_equal(listed.abi_tag, question->request->abi))
			continue;
		*wheel = listed;
		break;
	}
	return 0;
}

/* pip passes over a plain HTTP index unless it is told to trust it. It then checks no certificate
 * of that host either, so it is told only for such an index. */
static int tell_pip_to_trust(struct session *session, const char *index, rocstrap_error **err)
{
	struct pool *pool = session->pool;
	const char *earlier = context_variable(session->ctx, "PIP_TRUSTED_HOST");
	string_list hosts = text_split(pool, earlier, BLANKS);
	struct url_server server;

	if (!url_is_plain_http(index) || !url_read_server(pool, index, &server))
		return 0;
	/* pip does not take a URL without a port to mean port 80. */
	if (server.port)
		list_addf(pool, &hosts, "%s:%s", server.host, server.port);
	else
		list_add(pool, &hosts, server.host);
	return rocstrap_context_setenv(session->ctx, "PIP_TRUSTED_HOST",
				       list_join(pool, &hosts, " "), err);
}

static bool is_folder_of_wheels(struct pool *pool, const char *url)
{
	const char *path = url_local_path(pool, url);

	return path && fs_list(HOST_FS(pool), path, "*.whl").count > 0;
}

/* In variables and not in arguments, since the address may hold a login. */
static int set_index(struct session *session, const char *index, rocstrap_error **err)
{
	struct pool *pool = session->pool;
	const char *url = strstr(index, "://") ? index : url_from_path(pool, index);
	string_list names = text_split(pool, "PIP_INDEX_URL UV_DEFAULT_INDEX", " ");

	if (is_folder_of_wheels(pool, url)) {
		list_add(pool, &names, "PIP_FIND_LINKS");
		list_add(pool, &names, "UV_FIND_LINKS");
	}
	FOR_EACH(name, names)
		if (rocstrap_context_setenv(session->ctx, *name, url, err) < 0)
			return -1;
	return 0;
}

int python_tool_set_index(struct session *session, const char *index, rocstrap_error **err)
{
	rocstrap_context *ctx = session->ctx;
	bool offline = session->http.offline;

	if (offline && rocstrap_context_setenv(ctx, "UV_OFFLINE", "1", err) < 0)
		return -1;
	/* uv does not read pip's variable. */
	if (!index && !context_variable(ctx, "UV_DEFAULT_INDEX"))
		index = context_variable(ctx, "PIP_INDEX_URL");
	if (index)
		return set_index(session, index, err);
	if (offline)
		return rocstrap_context_setenv(ctx, "PIP_NO_INDEX", "1", err);
	return 0;
}

int python_tool_check_index(struct session *session, rocstrap_error **err)
{
	static const char *const variables[] = { "PIP_INDEX_URL", "UV_DEFAULT_INDEX" };

	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		const char *index = context_variable(session->ctx, variables[i]);

		if (!index)
			continue;
		index = text_trim(session->pool, index);
		if (http_need_trust(&session->http, index, err) < 0)
			return -1;
		if (tell_pip_to_trust(session, index, err) < 0)
			return -1;
	}
	return 0;
}

/* Distributions ship python3 without pip. */
static bool has_pip(const struct question *question, const char *python)
{
	struct pool *pool = question->pool;
	string_list argv = { 0 };
	const char *complaint;

	list_add(pool, &argv, python);
	list_add(pool, &argv, "-c");
	list_add(pool, &argv, "import pip");
	if (child_run(question->ctx, pool, &argv, NULL, &complaint, NULL) < 0)
		return false;
	return !complaint;
}

static void start_command(struct question *question, const char *program, const char *words)
{
	list_add(question->pool, &question->argv, program);
	list_extend(question->pool, &question->argv, text_split(question->pool, words, " "));
}

/* Starts the question's command line. Our own Python comes last: it serves in an environment that
 * is not activated, and under pipx. */
static int choose_tool(struct question *question, enum tool_kind *kind, rocstrap_error **err)
{
	const rocstrap_context *ctx = question->ctx;
	struct pool *pool = question->pool;
	const char *pythons[] = { child_find_program(ctx, pool, "python3"),
				  companion_python(ctx, pool) };

	for (size_t i = 0; i < COUNT_OF(tools); i++) {
		const char *program = child_find_program(ctx, pool, tools[i].program);

		if (!program)
			continue;
		start_command(question, program, tools[i].words);
		*kind = tools[i].kind;
		return 0;
	}
	for (size_t i = 0; i < COUNT_OF(pythons); i++) {
		if (!pythons[i] || !has_pip(question, pythons[i]))
			continue;
		start_command(question, pythons[i], "-m pip " PIP_DOWNLOAD);
		*kind = TOOL_PIP;
		return 0;
	}
	return error_set(err, NOT_FOUND,
			 "Name the index with --python-index or PIP_INDEX_URL, as an address that "
			 "ends in /simple or as a folder with that wheel, or install pip or uv.",
			 "%s is only on the Python index, and there is neither pip nor uv to say "
			 "where that is",
			 question->request->requirement);
}

int python_tool_find(struct session *session, const struct tool_request *request,
		     struct wheel *wheel, const char **complaint, rocstrap_error **err)
{
	struct pool *pool = session->pool;
	struct question question = { .ctx = session->ctx, .pool = pool, .request = request };
	enum tool_kind kind = TOOL_PIP;

	*wheel = (struct wheel){ 0 };
	if (http_need_network(&session->http, request->requirement, err) < 0)
		return -1;
	if (session_scratch(session, &question.scratch, err) < 0)
		return -1;
	if (choose_tool(&question, &kind, err) < 0)
		return -1;
	if (kind == TOOL_UV)
		return ask_uv(&question, wheel, complaint, err);
	return ask_pip(&question, wheel, complaint, err);
}

void python_tool_discard(struct wheel *wheel)
{
	if (!wheel->local_copy || !text_after(wheel->url, PIP_URL_PREFIX))
		return;
	unlink(wheel->local_copy);
	wheel->local_copy = NULL;
}
