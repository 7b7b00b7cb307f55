/* The run as a Slurm job array. The tasks share its directory, and each writes a journal there. */
#pragma once

#include "runner/run.h"

/* Submits the array and follows it until it has left the queue. */
int slurm_run(struct run *run, rocstrap_error **err);
/* Fails if the array of the attempt in the run's directory is still in the queue. */
int slurm_refuse_if_running(const struct run *run, rocstrap_error **err);
