/* Asking the doctor why a plugin has failed. */
#pragma once

#include "base/context.h"
#include "isolate/task.h"

/* *err is the failure of the child with that outcome. Adds the errors that could have caused it,
 * and gives it the id and remedy of the first. If there are none, adds the warnings and notes that
 * fit its kind, with their remedies. */
void findings_explain(rocstrap_context *ctx, const struct isolate_outcome *outcome,
		      rocstrap_error **err);
