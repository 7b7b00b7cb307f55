/* The Python index as the user's own pip or uv sees it, with their mirror and credentials. */
#pragma once

#include "base/child.h"
#include "index/session.h"
#include "index/wheel.h"

/* Stands in a lock for a file that pip fetched; the requirement follows. */
#define PIP_URL_PREFIX "pip:"

/* Gives the session the variables that lead pip and uv to `index`, which is as it was typed or
 * NULL, and that keep them offline if it is. Fails for lack of memory. */
int python_tool_set_index(struct session *session, const char *index, rocstrap_error **err);

/* Such as "3.13t" for "cp313t". The ABI must start with "cp3". */
const char *python_version_of_abi(struct pool *pool, const char *abi);

/* Holds the index that the session's variables name for pip and uv to our rule on plain HTTP, and
 * passes the user's trust on to pip. Fails as http_need_trust(). */
int python_tool_check_index(struct session *session, rocstrap_error **err);

struct tool_request {
	const char *requirement;
	const char *abi; /* such as "cp313"; NULL for a wheel that suits every Python */
	bool uncached;   /* pip is to keep no copy in its own cache */
};

/* Gives the wheel that pip or uv picks. pip downloads it, into the session's scratch directory; uv
 * only says where it is. If there is none, wheel->url is NULL and *complaint holds the tool's
 * words. Fails with NOT_FOUND if there is neither tool, with NETWORK if the session is offline, and
 * if the tool cannot be started. */
int python_tool_find(struct session *session, const struct tool_request *request,
		     struct wheel *wheel, const char **complaint, rocstrap_error **err);

/* Deletes the file if pip downloaded this wheel. Fetching the wheel then asks pip again. */
void python_tool_discard(struct wheel *wheel);
