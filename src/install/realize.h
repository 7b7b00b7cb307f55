/* From a plan to a published environment whose plugin can load. */
#pragma once

#include "install/install.h"

/* Fetches result->plan and sets result->environment, which is not made current. If a plugin cannot
 * load with the system's ROCm, it is deleted and joins `veto`, and the next best replaces the plan.
 * Fails as fetch_all() and assemble(), and with UNSUPPORTED if no plugin can load. */
int realize_plan(struct fetch *fetch, struct plugin_veto *veto, struct installation *result,
		 rocstrap_error **err);
