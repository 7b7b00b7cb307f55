/* A library's whole dependency chain, resolved as glibc's loader would, without loading anything.
 */
#pragma once

#include "base/context.h"
#include "rocm/elf_file.h"
#include "rocm/rocm.h"
#include "rocm/system_libraries.h"

enum closure_source {
	SOURCE_GIVEN,    /* named to closure_add() */
	SOURCE_ROCM,     /* the chosen ROCm, or a library that rocstrap carries */
	SOURCE_ORIGIN,   /* an RPATH or RUNPATH entry relative to the library that needs it */
	SOURCE_RUN_PATH, /* any other such entry */
	SOURCE_LD_LIBRARY_PATH,
	SOURCE_SYSTEM,
};

struct closure_object {
	const char *name; /* as it was first asked for */
	const char *path;
	const char *sysroot; /* below which `path` lies, or NULL */
	enum closure_source source;
	struct elf_file elf;
	struct closure_object *loader; /* the first that needed it */
	string_list run_path;          /* the directories of its run path that exist */
	string_list aliases;           /* every name by which it was needed */
	ARRAY(struct closure_object *) needs;
	bool ordered; /* closure_load_order() has reached it */
};

enum closure_fault {
	FAULT_MISSING,
	FAULT_UNREADABLE,
	FAULT_VERSION,
	FAULT_FUNCTION, /* only the doctor looks for this one */
};

struct closure_problem {
	enum closure_fault fault;
	const char *name;
	const struct closure_object *needer;
	const struct closure_object *provider; /* only for a version or a function */
	const char *detail;                    /* the error, or what the provider lacks */
	/* For FAULT_MISSING: the first file of that name that the loader passed over, or NULL. It
	 * is for another machine if `foreign` is set, and otherwise may not be opened. */
	const char *passed_over;
	bool foreign;
};

typedef ARRAY(struct closure_object *) closure_objects;

struct closure {
	const rocstrap_context *ctx;
	struct fs fs;
	const rocstrap_rocm *rocm;
	string_list library_path;
	string_list preloads; /* the entries of LD_PRELOAD */
	struct system_libraries system;
	closure_objects objects; /* in the loader's order */
	ARRAY(struct closure_problem) problems;
	ARRAY(struct closure_problem) stand_ins; /* what stand_ins_choose() took from those */
};

/* With `rocm`, this models our preloading instead of the bare loader: ROCm's libraries come from
 * that tree or are missing. Everything lives in `pool`. */
void closure_start(struct closure *closure, const rocstrap_context *ctx, struct pool *pool,
		   const rocstrap_rocm *rocm);
/* Adds a library or program and all that it needs. What is missing goes into closure->problems.
 * Fails if that file itself cannot be loaded, or past 2048 libraries.
 * `where` is its tree, since a plugin in our store lies outside the sysroot that holds its
 * libraries. */
int closure_add(struct closure *closure, const struct fs *where, const char *path,
		rocstrap_error **err);
/* Each object after those that it needs. */
closure_objects closure_load_order(struct closure *closure);
/* The directories of an object's RUNPATH, or else its RPATH. */
string_list closure_run_path(struct pool *pool, const struct elf_file *elf, const char *path);
/* Whether it is one of glibc's or the compiler's libraries, which the host program brings. */
bool closure_is_language_runtime(const char *name);
/* Whether the problem is that glibc is too old for the library. */
bool closure_lacks_glibc(const struct closure_problem *problem);
/* One problem, as a clause for people. */
const char *closure_describe(struct pool *pool, const struct closure_problem *problem);
/* Every problem, one per indented line. */
const char *closure_describe_all(struct pool *pool, const struct closure *closure);
