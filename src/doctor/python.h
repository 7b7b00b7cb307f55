/* The Python environment that the doctor examines, and what JAX gets in it. */
#pragma once

#include "doctor/exam.h"
#include "jax/verdict.h"
#include "rocm/closure.h"

enum hook_source {
	HOOK_NONE,
	HOOK_INSTALLED,    /* by `install --venv` */
	HOOK_BY_VARIABLES, /* by `env` or `exec` */
};

struct python_exam {
	struct jax_python python; /* its prefix is NULL if there is no environment to examine */
	bool named;               /* the user asked about it, so JAX without the GPU is an error */
	bool trusted;             /* its programs may be run */

	enum hook_source hook;
	const char *own_plugin; /* the PJRT plugin among its packages, or NULL */
	struct jax_verdict verdict;
	rocstrap_error *refusal; /* what the hook would raise at `import jax`, or NULL */
	bool expects_gpu;        /* check_python() found that JAX there will try the GPU */
};

#define AUTO_PYTHON_EXAM __attribute__((cleanup(python_exam_clear))) struct python_exam
/* Frees the verdict and the refusal. */
void python_exam_clear(struct python_exam *subject);

/* None of these can fail: what goes wrong is a finding, and the pool tells if memory ran out. */

/* Fills *subject for the environment in `named`, or if that is NULL for the active one, or else for
 * .venv. It runs nothing. */
void python_find(struct exam *exam, const char *named, struct python_exam *subject);
/* The command that sets JAX up in that environment. */
const char *python_install_command(struct pool *pool, const char *prefix);

/* What those site directories hold of JAX's packages. */
struct jax_packages {
	string_list labels;       /* such as "jaxlib 0.12.0" */
	string_list stems;        /* one for each major version of ROCm, such as "jax-rocm7" */
	int rocm_major;           /* of the last of those */
	const char *jax, *jaxlib; /* versions; NULL for what is absent, as below */
	const char *pjrt, *python_plugin;
};

/* Where several sites have a package, the first counts, as it does for Python. */
struct jax_packages python_list_packages(const struct exam *exam, const string_list *sites);
/* Whether packages that pip installed go together. `place` is where they are, for the message. */
void check_python_packages(struct exam *exam, const struct jax_packages *packages,
			   const char *place, const char *remedy);
/* Warns of variables that send that release of JAX elsewhere, or make it fail. Says whether it did.
 * `jax` may be NULL. */
bool check_platform_variables(struct exam *exam, const char *jax);
/* Whether AMD's SDK is among the subject's packages. */
bool python_has_sdk(const struct exam *exam, const struct python_exam *subject);
/* The parts of ROCm among them: wheels of several builds, a plugin for another build, and further
 * copies of HIP. */
void check_python_sdk(struct exam *exam, const struct python_exam *subject,
		      const struct jax_packages *packages);
/* Whether LD_LIBRARY_PATH keeps that SDK from the plugin, whose closure without the hook is given.
 */
void check_sdk_is_loaded(struct exam *exam, const struct python_exam *subject,
			 const struct closure *closure);
/* Whether each module of the verdict's Python plugin, if it has one, would load. */
void check_python_modules(const struct exam *exam, const struct python_exam *subject);
/* Whether the C++ runtime that the subject's Python brings, if any, is new enough for the plugin.
 */
void check_python_cxx_runtime(const struct exam *exam, const struct python_exam *subject,
			      int severity);
/* Turns the warnings that the hook spares JAX into notes. The verdict must have a runtime. */
void note_what_hook_handles(struct exam *exam, const struct python_exam *subject);
/* What JAX would do in the subject. Without one, only the user's and the system's packages. */
void check_python(struct exam *exam, struct python_exam *subject);
/* Has the subject's Python import JAX and compute, within that many seconds. */
void check_python_by_probe(struct exam *exam, const struct python_exam *subject, int seconds);
