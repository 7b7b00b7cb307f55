/* Running a command in an image, with this machine's GPUs and the working directory. */
#pragma once

#include "install/request.h"
#include "ship/engine.h"

struct container {
	const char *image, *gpu_ids;
	bool no_gpus, own_rocstrap; /* the second mounts this rocstrap at BUNDLE_MOUNT */
	string_list volumes;        /* as the engine's --volume takes them */
	string_list variables;      /* NAME=VALUE, or NAME for the value that it has here */
	string_list options;        /* for the engine, as they are */
	string_list command;        /* empty for a shell */
};

/* Where the working directory appears in the container. */
const char *container_workdir(const struct steps *steps);
/* The container's exit status ends up in steps->status. */
int container_run(struct steps *steps, struct request *request, const struct container *container,
		  rocstrap_error **err);
