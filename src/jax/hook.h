/* The start-up hook's files: in a Python environment, and in the store for `env` and `exec`. Each
 * copy is whole, so that it works without the rocstrap that wrote it. */
#pragma once

#include "jax/verdict.h"

/* Its two names in a site-packages directory. */
#define JAX_HOOK_PTH "rocstrap-hook.pth"
#define JAX_HOOK_PACKAGE "_rocstrap_hook"
/* The package in the directory for PYTHONPATH, where it must not shadow that one. */
#define JAX_HOOK_PATH_PACKAGE "_rocstrap_path_hook"
#define JAX_HOOK_REMEDY "Run `rocstrap install --venv` for that Python environment again."

/* The text that jax_choice_parse() reads back as `choice`. */
const char *jax_choice_text(struct pool *pool, const struct jax_choice *choice);
/* Fails with FORMAT if the text is malformed, and with UNSUPPORTED if it is of a newer version. */
int jax_choice_parse(struct pool *pool, const char *text, struct jax_choice *choice,
		     rocstrap_error **err);

/* Puts the hook into `site`, in place of an earlier one. Python gets the old choice or the new one,
 * whenever this is interrupted. Fails if `site` cannot be written, and with NOT_FOUND if this
 * installation lacks the hook's library. */
int jax_hook_install(const rocstrap_context *ctx, struct pool *pool, const char *site,
		     const struct jax_choice *choice, rocstrap_error **err);
/* Takes it out again. It is no error if there is none. Fails if `site` cannot be written. */
int jax_hook_remove(struct pool *pool, const char *site, rocstrap_error **err);
/* Sets *present, and if so the choice that the hook in `site` was given. Fails if that cannot be
 * read, with FORMAT if it is malformed, and with UNSUPPORTED if it is of a newer format. */
int jax_hook_read(const struct fs *fs, const char *site, bool *present, struct jax_choice *choice,
		  rocstrap_error **err);
/* Fails with FORMAT if the hook in `site` has lost a file, and also if that cannot be told. */
int jax_hook_check_whole(const struct fs *fs, const char *site, rocstrap_error **err);

/* Gives the directory for PYTHONPATH, from the first root that has it. If none does, it is made in
 * the writable one. Fails as jax_hook_install() does. */
int jax_hook_publish(const rocstrap_context *ctx, struct pool *pool, const struct store *store,
		     const char **directory, rocstrap_error **err);
/* Adds the variables by which any Python gets the hook and this runtime; for the CPU backend, those
 * that undo them. It warns, and undoes them too, if there is no place for the hook's files. Fails
 * only for lack of memory. */
int jax_hook_variables(const rocstrap_runtime *runtime, struct pool *pool, variable_list *variables,
		       rocstrap_error **err);
/* Whether the context has those variables. If so, it sets the choice that they hold. */
bool jax_hook_in_variables(const rocstrap_context *ctx, struct jax_choice *choice);
