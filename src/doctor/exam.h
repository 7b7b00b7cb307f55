/* One examination of the machine, as its checks see it. */
#pragma once

#include "doctor/doctor.h"
#include "gpu/target.h"

struct exam {
	rocstrap_context *ctx;
	struct pool *pool;
	struct fs fs; /* the machine's, which may lie below a sysroot */
	rocstrap_findings *findings;
	const rocstrap_gpus *gpus;
	gpu_selection visible; /* to HIP, in its order */

	/* Each of these is NULL if there is none. */
	const rocstrap_runtime *runtime;
	const rocstrap_rocm *rocm;
	const char *jax; /* the plugin's JAX release */

	bool preloaded; /* the hook loads the plugin, so the loader's own search does not matter */
	size_t fitted;  /* how many findings fit_remedies() has seen */
};

/* Adds a finding, unless an earlier one has the same message. A NULL remedy stands for the one in
 * the table of findings, which must then have one. */
void exam_report(struct exam *exam, enum finding_id id, int severity, const char *remedy,
		 const char *format, ...) PRINTF(5);
/* Adds an error as a finding, with its own message and remedy. */
void exam_report_error(struct exam *exam, enum finding_id id, const rocstrap_error *error);
/* The filesystem that holds exam->rocm, which must exist. The store lies outside any sysroot. */
struct fs exam_rocm_fs(const struct exam *exam);
/* Whether the plugin may read bitcode from disk or run ld.lld. */
bool exam_needs_toolchain(const struct exam *exam);
/* Whether the GPU is a discrete one that XLA accepts without an override. */
bool exam_is_good_card(const struct exam *exam, const rocstrap_gpu *gpu);
/* Whether such a GPU is among those. */
bool exam_any_good_card(const struct exam *exam, const gpu_selection *gpus);
/* Whether the machine has such a GPU, visible or not. */
bool exam_has_good_card(const struct exam *exam);
/* Whether programs here may use RCCL: between their own GPUs, or with other ranks. */
bool exam_may_use_rccl(const struct exam *exam);
/* The assignments, for `export`, that make the GPUs of one target pass for another, and leave every
 * other GPU as it is. */
const char *exam_override_for(const struct exam *exam, const char *target, const char *stand_in);

/* `rocstrap install` leaves an SDK that pip has installed as it is. If exam->rocm is one, these say
 * which of its wheels to install for that target, or for that library. Otherwise they give NULL. */
const char *sdk_remedy_for_target(const struct exam *exam, const char *target);
const char *sdk_remedy_for_library(const struct exam *exam, const char *name);

/* Reports the known messages among the lines that a probe wrote. Says whether there were any. */
bool exam_report_known_lines(struct exam *exam, const char *text);
/* The remedy for a probe that did not end within that many seconds. */
const char *exam_timeout_remedy(const struct exam *exam, int seconds);
/* A directory for a probe, for scratch_remove(). NULL, with a finding, if none can be made. */
const char *exam_probe_scratch(struct exam *exam);

/* The checks. None can fail: what goes wrong is a finding, and the pool tells if memory ran out. */
void check_driver(struct exam *exam);
void check_kernel(struct exam *exam);
void check_apu_memory(struct exam *exam);
void check_collectives(struct exam *exam);
void check_local_rank(struct exam *exam); /* after check_python() */
void check_access(struct exam *exam);
void check_shared_memory(struct exam *exam);
void check_masks(struct exam *exam);
void check_overrides(struct exam *exam);
void check_paths(struct exam *exam);
void check_stray_variables(struct exam *exam);
void check_client_variables(struct exam *exam);
void check_targets(struct exam *exam);
/* Whether the SDK's wheels in that directory of packages are of one build. */
void check_sdk_wheels(struct exam *exam, const struct fs *fs, const char *site);
/* These need exam->runtime. */
void check_device_code(struct exam *exam);
/* Warns if the library holds GPU code, and none for a GPU in use. Says whether it did. `effect` is
 * a clause that says what follows. */
bool check_code_within(struct exam *exam, const struct fs *fs, const char *path,
		       const char *effect);
void check_maths_caches(struct exam *exam);
void check_miopen_assembly(struct exam *exam);
void check_rocm_and_plugin(struct exam *exam);
void check_libraries(struct exam *exam);
void check_toolchain(struct exam *exam);
/* Loads the plugin in a child and runs a program, within that many seconds. */
void check_by_probe(struct exam *exam, int seconds);
