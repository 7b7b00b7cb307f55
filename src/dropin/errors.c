#include "dropin/errors.h"

#include "pjrt/messages.h"

/* Of PJRT_Error_Code. */
enum status {
	STATUS_INVALID_ARGUMENT = 3,
	STATUS_NOT_FOUND = 5,
	STATUS_PERMISSION_DENIED = 7,
	STATUS_RESOURCE_EXHAUSTED = 8,
	STATUS_FAILED_PRECONDITION = 9,
};

struct own_error;

/* From API 0.107 on, an error starts with a pointer to these, and hosts may call them instead of
 * the table's functions. */
struct error_methods {
	size_t size;
	size_t instance_size;
	const struct pjrt_extension *extensions;
	void (*destroy)(struct own_error *error);
	void (*message)(const struct own_error *error, const char **text, size_t *length);
	int (*code)(const struct own_error *error);
	void (*visit_payloads)(const struct own_error *error, void *visitor, void *user);
};

struct own_error {
	const struct error_methods *methods;
	int code;
	const char *text;
	struct pool pool;
};

static const struct error_methods methods;
static struct own_error no_memory = {
	.methods = &methods,
	.code = STATUS_RESOURCE_EXHAUSTED,
	.text = "rocstrap: out of memory",
};

static void destroy(struct own_error *error)
{
	if (error == &no_memory)
		return;
	pool_release(&error->pool);
	free(error);
}

static void give_message(const struct own_error *error, const char **text, size_t *length)
{
	*text = error->text;
	*length = strlen(error->text);
}

static int give_code(const struct own_error *error)
{
	return error->code;
}

/* Ours have none. */
static void visit_payloads(const struct own_error *error, void *visitor, void *user)
{
	(void)error;
	(void)visitor;
	(void)user;
}

static const struct error_methods methods = {
	.size = sizeof methods,
	.instance_size = sizeof(void *),
	.destroy = destroy,
	.message = give_message,
	.code = give_code,
	.visit_payloads = visit_payloads,
};

static PRINTF(2) void *make_error(int code, const char *format, ...)
{
	struct own_error *error = calloc(1, sizeof *error);
	va_list args;

	if (!error)
		return &no_memory;
	error->methods = &methods;
	error->code = code;
	va_start(args, format);
	error->text = pool_vprintf(&error->pool, format, args);
	va_end(args);
	if (pool_check(&error->pool, NULL) == 0)
		return error;
	destroy(error);
	return &no_memory;
}

static enum status status_of(const rocstrap_error *error)
{
	switch (rocstrap_error_code(error)) {
	case ROCSTRAP_ERROR_MEMORY:
		return STATUS_RESOURCE_EXHAUSTED;
	case ROCSTRAP_ERROR_ARGUMENT:
		return STATUS_INVALID_ARGUMENT;
	case ROCSTRAP_ERROR_NOT_FOUND:
		return STATUS_NOT_FOUND;
	case ROCSTRAP_ERROR_PERMISSION:
		return STATUS_PERMISSION_DENIED;
	default:
		return STATUS_FAILED_PRECONDITION;
	}
}

void *errors_from(const rocstrap_error *error)
{
	return make_error(status_of(error), "rocstrap: %s\n%s", rocstrap_error_message(error),
			  rocstrap_error_remedy(error));
}

static const char *plugin_message(const struct pjrt_api *api, void *error, struct pool *pool)
{
	PJRT_ARGS(pjrt_query, args);

	args->handle = error;
	api->slots[PJRT_ERROR_MESSAGE](args);
	return pool_strndup(pool, args->pointer, args->count);
}

void *errors_with_advice(const struct pjrt_api *api, void *error)
{
	if (!error)
		return NULL;

	PJRT_ARGS(pjrt_query, args);
	AUTO_POOL(pool);
	const char *text = plugin_message(api, error, pool);
	const struct known_message *known = messages_find(text);

	if (!known || known->finding != FINDING_HIP_GRAPHS)
		return error;
	args->handle = error;
	api->slots[PJRT_ERROR_GET_CODE](args);
	api->slots[PJRT_ERROR_DESTROY](args);
	return make_error(args->integer, "%s\nrocstrap: %s\n%s", text, known->meaning,
			  known->remedy);
}

/* NULL if the error in `args` is the plugin's. No error of a plugin's can start with the address of
 * our methods. */
static struct own_error *own_error_in(const struct pjrt_query *args)
{
	const void *first_word;

	if (!args->handle)
		return NULL;
	memcpy(&first_word, args->handle, sizeof first_word);
	return first_word == &methods ? args->handle : NULL;
}

static void *pass_on(pjrt_function real, void *args)
{
	return real ? real(args) : NULL;
}

void *errors_destroy(pjrt_function real, void *args)
{
	struct own_error *error = own_error_in(args);

	if (!error)
		return pass_on(real, args);
	destroy(error);
	return NULL;
}

void *errors_message(pjrt_function real, void *args)
{
	const struct own_error *error = own_error_in(args);
	struct pjrt_query *query = args;

	if (!error)
		return pass_on(real, args);
	query->pointer = (void *)error->text;
	query->count = strlen(error->text);
	return NULL;
}

void *errors_code(pjrt_function real, void *args)
{
	const struct own_error *error = own_error_in(args);
	struct pjrt_query *query = args;

	if (!error)
		return pass_on(real, args);
	query->integer = error->code;
	return NULL;
}

void *errors_payloads(pjrt_function real, void *args)
{
	return own_error_in(args) ? NULL : pass_on(real, args);
}
