#include "pjrt/call.h"

#include "pjrt/messages.h"

static int take_error(const struct pjrt_api *api, void *error, rocstrap_error **err)
{
	PJRT_ARGS(pjrt_query, args);
	AUTO_POOL(pool);

	args->handle = error;
	api->slots[PJRT_ERROR_MESSAGE](args);
	messages_to_error(pool_strndup(pool, args->pointer, args->count), ROCSTRAP_ERROR_PLUGIN, err);
	api->slots[PJRT_ERROR_DESTROY](args);
	return -1;
}

int pjrt_call(const struct pjrt_api *api, enum pjrt_slot slot, void *args, rocstrap_error **err)
{
	void *error;

	if (sizeof *api + (slot + 1) * sizeof *api->slots > api->head.size || !api->slots[slot])
		return error_set(err, UNSUPPORTED, "Use a newer plugin.", "the plugin lacks PJRT function number %d",
				 slot);
	error = api->slots[slot](args);
	return error ? take_error(api, error, err) : 0;
}

int pjrt_ask(const struct pjrt_api *api, enum pjrt_slot slot, void *handle, struct pjrt_query *answer,
	     rocstrap_error **err)
{
	PJRT_ARGS(pjrt_query, args);
	int result;

	args->handle = handle;
	result = pjrt_call(api, slot, args, err);
	if (answer)
		*answer = *args;
	return result;
}

int pjrt_ask_text(const struct pjrt_api *api, enum pjrt_slot slot, void *handle, struct pool *pool, const char **text,
		  rocstrap_error **err)
{
	struct pjrt_query answer;

	if (pjrt_ask(api, slot, handle, &answer, err) < 0)
		return -1;
	*text = pool_strndup(pool, answer.pointer, answer.count);
	return pool_check(pool, err);
}

void pjrt_destroy(const struct pjrt_api *api, enum pjrt_slot slot, void *handle)
{
	if (handle)
		pjrt_ask(api, slot, handle, NULL, NULL);
}

int pjrt_finish(const struct pjrt_api *api, void *event, rocstrap_error **err)
{
	int result = event ? pjrt_ask(api, PJRT_EVENT_AWAIT, event, NULL, err) : 0;

	pjrt_destroy(api, PJRT_EVENT_DESTROY, event);
	return result;
}
