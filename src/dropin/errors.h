/* Errors of our own in PJRT's form. A host gets them mixed with the plugin's, and hands both kinds
 * back to the same functions. */
#pragma once

#include "base/error.h"
#include "pjrt/abi.h"

/* A PJRT_Error with the message and the remedy of `error`, for the host to destroy. If memory runs
 * out, it says that instead. */
void *errors_from(const rocstrap_error *error);
/* Gives an error of the plugin's back. One that HIP graphs caused is replaced by one with the same
 * code and words, and the remedy. `error` may be NULL. */
void *errors_with_advice(const struct pjrt_api *api, void *error);

/* The table's functions on errors. Each serves ours, and passes any other to `real`, which is NULL
 * if no plugin is loaded. */
void *errors_destroy(pjrt_function real, void *args);
void *errors_message(pjrt_function real, void *args);
void *errors_code(pjrt_function real, void *args);
void *errors_payloads(pjrt_function real, void *args);
