/* Compiling for a GPU that is not here. */
#pragma once

#include "pjrt/compilation.h"

/* Fills `directory`, which is to lead LD_LIBRARY_PATH in a child that only compiles: every ROCm
 * library that the plugin links to, and any other that is missing, becomes a link to the inert
 * library. Fails if that library is not found, the plugin cannot be read, or a link cannot be
 * made. */
int ahead_of_time_stand_ins(const rocstrap_context *ctx, const char *plugin, const char *directory,
			    rocstrap_error **err);

/* Compiles the program for as many GPUs as it needs, unless the cache has the result, which
 * *cached tells. Writes to `output` a compiled file with that one code, its memory and its code
 * objects. Fails as rocstrap_compile() does, if the options "nodes" and "ranks" do not share those
 * GPUs out evenly, if the plugin does not accept the description, or with a file error. */
int ahead_of_time_compile(const struct absent_compilation *job, const char *output, bool *cached,
			  rocstrap_error **err);
