/* The live probe: a small program that needs device maths, run in a child. */
#pragma once

#include "pjrt/client.h"

/* In the child. A wrong number is ROCSTRAP_ERROR_INTEGRITY. */
int probe_device(rocstrap_client *client, size_t device, rocstrap_error **err);
