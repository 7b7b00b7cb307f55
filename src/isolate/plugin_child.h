/* What every child that loads a plugin has in common: how it starts, and what its log adds to a
 * failure. */
#pragma once

#include "isolate/task.h"

/* In the child: has XLA log in full, unless the user has chosen a level. The log stays out of
 * sight, and its routine lines often hold the cause of a failure. Fails only for want of memory. */
int plugin_child_log_everything(rocstrap_context *ctx, rocstrap_error **err);
/* In the child: chooses the runtime, loads its plugin and creates a client, and reports each
 * stage. `options` are the client's, as NAME=VALUE. It spans `group`, unless that is NULL. Fails as
 * those public calls do. Nothing is meant to be released. */
int plugin_child_create_client(rocstrap_context *ctx, const struct isolate_child *child,
			       const string_list *options, rocstrap_group *group,
			       rocstrap_client **client, rocstrap_error **err);

/* Whether the user's variables ask for XLA's or HIP's log, which must then not be hidden. */
bool plugin_child_log_is_wanted(const rocstrap_context *ctx);
/* In the parent: adds to *err the error lines of the maths libraries, and a suspicion of HIP
 * graphs if XLA_FLAGS or `compile_options` (NAME=VALUE, or NULL) turned them on. */
void plugin_child_add_evidence(const rocstrap_context *ctx, const struct isolate_outcome *outcome,
			       const string_list *compile_options, rocstrap_error **err);
/* If *err is a failure of the plugin with no known cause, or a page fault, adds `reason` to it, and
 * advises turning HIP graphs off. */
void plugin_child_suspect_graphs(const char *reason, rocstrap_error **err);
