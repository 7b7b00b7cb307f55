#include "index/selection.h"

#include "gpu/target.h"
#include "index/catalog.h"
#include "net/trust.h"

bool selection_has_sdk(const struct selection *selection)
{
	return selection->kind != SELECT_PLUGIN && selection->kind != SELECT_CPU;
}

bool selection_uses_python_index(const struct selection *selection)
{
	return selection->kind == SELECT_CPU || selection->channel == CHANNEL_PYPI;
}

bool selection_wants_packages(const struct selection *selection)
{
	const struct version *rocm = selection->rocm;

	return rocm && !selection->tarballs && release_is_classic(rocm);
}

const char *selection_family(const struct selection *selection)
{
	const char *family = NULL;

	FOR_EACH(name, selection->targets) {
		const struct target *target = target_find(*name);
		const char *own = target && target->family ? target->family : *name;

		if (family && !text_equal(family, own))
			return NULL;
		family = own;
	}
	return family;
}

bool selection_release(struct pool *pool, const struct selection *selection,
		       struct version *release)
{
	const rocstrap_rocm *system = selection->system;

	if (selection->rocm) {
		*release = *selection->rocm;
		return true;
	}
	return system && system->version && version_parse(pool, system->version, release);
}

static enum selection_kind kind_of(const struct selection_options *options)
{
	if (options->backend == BACKEND_CPU)
		return SELECT_CPU;
	return options->plugin_only ? SELECT_PLUGIN : SELECT_FULL;
}

/* Also takes the spellings of a requirement, "==10.1" and "10.1.*". Leaves *out alone for the
 * newest. */
static int read_version(struct pool *pool, const char *flag, const char *typed,
			const struct version **out, rocstrap_error **err)
{
	struct version *version;
	const char *text;

	if (!typed || !*typed || strcasecmp(typed, "latest") == 0)
		return 0;
	text = text_trim(pool, typed + strspn(typed, "= "));
	if (text_matches(text, "*.[*xX]"))
		text = pool_strndup(pool, text, strlen(text) - strlen(".*"));
	version = pool_alloc(pool, sizeof *version);
	if (!version_parse(pool, text, version))
		return error_set(err, USAGE,
				 "Give a version such as 10.1.0, or its start, such as 10.1.",
				 "'%s' is not a version, as %s needs", typed, flag);
	*out = version;
	return 0;
}

/* Leaves *url alone if no address was given. */
static int read_url(struct session *session, const char *typed, const char **url,
		    rocstrap_error **err)
{
	if (!typed || !*typed)
		return 0;
	return http_accept_url(&session->http, typed, url, err);
}

int selection_python_index(struct session *session, const struct selection *selection,
			   const char **url, rocstrap_error **err)
{
	*url = selection->python_index;
	if (*url)
		return 0;
	return read_url(session, context_variable(session->ctx, "PIP_INDEX_URL"), url, err);
}

static int read_urls(struct session *session, const struct selection_options *options,
		     struct selection *selection, rocstrap_error **err)
{
	if (read_url(session, options->tarballs, &selection->tarballs, err) < 0)
		return -1;
	if (read_url(session, options->index_url, &selection->index_url, err) < 0)
		return -1;
	if (options->python_index)
		return read_url(session, options->python_index, &selection->python_index, err);
	if (!selection_uses_python_index(selection))
		return 0;
	return selection_python_index(session, selection, &selection->python_index, err);
}

/* Whoever has a plain HTTP index in PIP_INDEX_URL has told pip to trust it in the same way. */
static int read_trusted_hosts(struct session *session, const struct network_options *network,
			      rocstrap_error **err)
{
	const char *of_pip = context_variable(session->ctx, "PIP_TRUSTED_HOST");

	FOR_EACH(list, network->trusted_hosts)
		if (http_trust_hosts(&session->http, *list, err) < 0)
			return -1;
	/* A mistake in pip's variable is for pip to report. */
	http_trust_hosts(&session->http, of_pip, NULL);
	return 0;
}

int selection_make(struct session *session, const struct selection_options *options,
		   struct selection *selection, rocstrap_error **err)
{
	struct pool *pool = session->pool;

	*selection = (struct selection){
		.kind = kind_of(options),
		.backend_named = options->backend != BACKEND_UNNAMED,
		.devel = options->devel,
		.channel = options->channel,
		.channel_urls = options->channel_urls,
	};
	if (options->lock && *options->lock)
		selection->lock = options->lock;
	if (selection->devel && !selection_has_sdk(selection))
		return error_set(err, USAGE, "Leave one of them out.",
				 "--devel adds to the SDK, which %s does not install",
				 selection->kind == SELECT_CPU ? "the CPU backend"
							       : "--plugin-only");
	FOR_EACH(list, options->gfx)
		if (target_parse_list(pool, *list, &selection->targets, err) < 0)
			return -1;
	if (read_version(pool, "--rocm", options->rocm, &selection->rocm, err) < 0)
		return -1;
	if (read_version(pool, "--jax", options->jax, &selection->jax, err) < 0)
		return -1;
	if (read_trusted_hosts(session, &options->network, err) < 0)
		return -1;
	return read_urls(session, options, selection, err);
}
