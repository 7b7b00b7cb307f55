#include "rocm/closure.h"

#include "base/companion.h"

#include "build.h"

enum {
	OBJECTS_MAX = 2048
};

/* Replaces the loader's tokens in an entry of a search path. Each has two spellings. */
static const char *expand(struct pool *pool, const char *entry, const char *origin)
{
	const struct {
		const char *braced, *bare, *value;
	} tokens[] = {
		{ "${PLATFORM}", "$PLATFORM", HOST_CPU },
		{ "${LIB}", "$LIB", "lib/" MULTIARCH },
		{ "${ORIGIN}", "$ORIGIN", origin },
	};

	for (size_t i = 0; i < COUNT_OF(tokens) && strchr(entry, '$'); i++) {
		entry = text_replace(pool, entry, tokens[i].braced, tokens[i].bare);
		entry = text_replace(pool, entry, tokens[i].bare, tokens[i].value);
	}
	return entry;
}

/* An empty entry means the working directory. */
static string_list split_path(struct pool *pool, const char *text, const char *separators,
			      const char *origin)
{
	string_list directories = { 0 };

	if (!text || !*text)
		return directories;
	for (;;) {
		size_t length = strcspn(text, separators);
		const char *entry = length ? pool_strndup(pool, text, length) : ".";

		list_add(pool, &directories, expand(pool, entry, origin));
		if (!text[length])
			return directories;
		text += length + 1;
	}
}

string_list closure_run_path(struct pool *pool, const struct elf_file *elf, const char *path)
{
	return split_path(pool, elf->runpath ? elf->runpath : elf->rpath, ":",
			  path_parent(pool, path));
}

void closure_start(struct closure *closure, const rocstrap_context *ctx, struct pool *pool,
		   const rocstrap_rocm *rocm)
{
	*closure = (struct closure){ .ctx = ctx, .fs = context_fs(ctx, pool), .rocm = rocm };
	if (rocm)
		closure->fs.sysroot = rocm->sysroot;
	closure->library_path =
		split_path(pool, context_getenv(ctx, "LD_LIBRARY_PATH"), ":;", "$ORIGIN");
	closure->preloads = text_split(pool, context_getenv(ctx, "LD_PRELOAD"), ": ");
	system_libraries_read(&closure->fs, &closure->system);
}

static struct closure_object *find_by_name(const struct closure *closure, const char *name)
{
	FOR_EACH(object, closure->objects)
		if (text_equal((*object)->elf.soname, name) || list_has(&(*object)->aliases, name))
			return *object;
	return NULL;
}

static struct closure_object *find_by_file(const struct closure *closure,
					   const struct elf_file *elf)
{
	FOR_EACH(object, closure->objects)
		if ((*object)->elf.device == elf->device && (*object)->elf.inode == elf->inode)
			return *object;
	return NULL;
}

/* Bazel leaves dozens of entries that lead nowhere, and each would be tried for each library. */
static string_list existing_run_path(const struct fs *fs, const struct closure_object *object)
{
	string_list directories = closure_run_path(fs->pool, &object->elf, object->path);
	string_list existing = { 0 };

	FOR_EACH(directory, directories)
		if (fs_is_directory(fs, *directory))
			list_add(fs->pool, &existing, *directory);
	return existing;
}

/* A file that is there already, under any name, is the same object. NULL if the pool fails. */
static struct closure_object *admit(struct closure *closure, const struct closure_object *candidate)
{
	struct pool *pool = closure->fs.pool;
	struct closure_object *object = find_by_file(closure, &candidate->elf);

	if (!object) {
		object = pool_alloc(pool, sizeof *object);
		if (!object)
			return NULL;
		*object = *candidate;
		object->run_path = existing_run_path(&closure->fs, object);
		ARRAY_ADD(pool, &closure->objects, object);
	}
	if (candidate->loader)
		list_add_new(pool, &object->aliases, candidate->name);
	return object;
}

/* The search for one needed library. Once it has an outcome, further tries do nothing. */
struct search {
	struct closure *closure;
	struct closure_object *needer;
	const char *name;
	struct closure_object *found;
	const char *unreadable;  /* why the file at which the loader would stop cannot be loaded */
	const char *passed_over; /* these two are as in struct closure_problem */
	bool foreign;
};

static void try_path(struct search *search, const char *path, enum closure_source source)
{
	struct closure_object candidate = {
		.name = search->name, .path = path, .source = source, .loader = search->needer
	};
	const struct fs *fs = &search->closure->fs;
	AUTO_ERROR *error = NULL;

	if (search->found || search->unreadable || !fs_exists(fs, path))
		return;
	candidate.sysroot = fs->sysroot;
	if (elf_read(fs, path, &candidate.elf, &error) == 0) {
		search->found = admit(search->closure, &candidate);
	} else if (!candidate.elf.foreign && rocstrap_error_code(error) == ROCSTRAP_ERROR_FORMAT) {
		search->unreadable = pool_strdup(fs->pool, rocstrap_error_message(error));
	} else if (!search->passed_over && (candidate.elf.foreign || candidate.elf.denied)) {
		search->passed_over = path;
		search->foreign = candidate.elf.foreign;
	}
}

static void try_directories(struct search *search, const string_list *directories,
			    enum closure_source source)
{
	struct pool *pool = search->closure->fs.pool;

	for (size_t i = 0; i < directories->count && !search->found; i++)
		try_path(search, path_join(pool, directories->items[i], search->name), source);
}

static void try_run_path(struct search *search, const struct closure_object *owner)
{
	struct pool *pool = search->closure->fs.pool;

	if (search->found)
		return;

	const char *origin = path_parent(pool, owner->path);
	FOR_EACH(directory, owner->run_path) {
		bool is_relative = path_within(*directory, origin);

		try_path(search, path_join(pool, *directory, search->name),
			 is_relative ? SOURCE_ORIGIN : SOURCE_RUN_PATH);
	}
}

static void try_inherited_rpaths(struct search *search)
{
	for (const struct closure_object *owner = search->needer; owner; owner = owner->loader)
		if (!owner->elf.runpath)
			try_run_path(search, owner);
}

static void try_system(struct search *search)
{
	struct closure *closure = search->closure;

	if (search->found || search->needer->elf.no_default_directories)
		return;

	string_list paths = system_libraries_find(&closure->system, closure->fs.pool, search->name);
	FOR_EACH(path, paths)
		try_path(search, *path, SOURCE_SYSTEM);
}

/* A bare system has no C++ runtime and no libatomic, so the relocatable build carries them. */
static void try_bundled(struct search *search)
{
	const struct closure *closure = search->closure;

	if (search->found || closure->fs.sysroot)
		return;
	if (!text_matches(search->name, "libstdc++.so.6|libgcc_s.so.1|libatomic.so.1"))
		return;

	const char *bundled =
		companion_bundled_library(closure->ctx, closure->fs.pool, search->name);
	if (bundled)
		try_path(search, bundled, SOURCE_ROCM);
}

/* RPATH is inherited and beats LD_LIBRARY_PATH. RUNPATH does neither, and switches RPATH off. */
static void search_as_loader(struct search *search)
{
	bool has_runpath = search->needer->elf.runpath != NULL;

	if (!has_runpath)
		try_inherited_rpaths(search);
	try_directories(search, &search->closure->library_path, SOURCE_LD_LIBRARY_PATH);
	if (has_runpath)
		try_run_path(search, search->needer);
	try_system(search);
}

bool closure_is_language_runtime(const char *name)
{
	return text_matches(name, "libc.so*|libm.so*|libdl.so*|librt.so*|libpthread.so*|ld-linux*|"
				  "libgcc_s.so*|libstdc++.so*");
}

static void search_with_rocm(struct search *search, const rocstrap_rocm *rocm)
{
	bool is_rocms = rocm_owns_library(search->name);
	bool may_be_carried = rocm->dedicated && !closure_is_language_runtime(search->name);

	if (is_rocms || may_be_carried)
		try_directories(search, &rocm->library_directories, SOURCE_ROCM);
	/* Where each part has a prefix of its own, the run paths are what ties a ROCm together. */
	if (!is_rocms || rocm->split)
		search_as_loader(search);
	try_directories(search, &rocm->library_directories, SOURCE_ROCM);
}

/* A library in LD_PRELOAD is loaded before any search, and answers for its soname. */
static void try_preloads(struct search *search)
{
	const struct closure *closure = search->closure;
	struct elf_file elf;

	FOR_EACH(path, closure->preloads) {
		if (!strchr(*path, '/') || elf_read(&closure->fs, *path, &elf, NULL) < 0)
			continue;
		if (text_equal(elf.soname, search->name))
			try_path(search, *path, SOURCE_SYSTEM);
	}
}

static void search_library(struct search *search)
{
	struct pool *pool = search->closure->fs.pool;

	if (strchr(search->name, '/')) {
		const char *origin = path_parent(pool, search->needer->path);

		try_path(search, expand(pool, search->name, origin), SOURCE_RUN_PATH);
		return;
	}
	/* A part of ROCm must be the chosen ROCm's, and preloading refuses any other. */
	if (!rocm_owns_library(search->name))
		try_preloads(search);
	if (search->closure->rocm)
		search_with_rocm(search, search->closure->rocm);
	else
		search_as_loader(search);
	try_bundled(search);
}

static void record_failure(struct closure *closure, const struct search *search)
{
	struct closure_problem problem = {
		.fault = search->unreadable ? FAULT_UNREADABLE : FAULT_MISSING,
		.name = search->name,
		.needer = search->needer,
		.detail = search->unreadable,
		.passed_over = search->passed_over,
		.foreign = search->foreign,
	};
	/* A sysroot need not hold a C library of its own. */
	bool may_be_missing = closure->fs.sysroot && closure_is_language_runtime(search->name);

	if (problem.fault != FAULT_MISSING || !may_be_missing)
		ARRAY_ADD(closure->fs.pool, &closure->problems, problem);
}

static void resolve_needs(struct closure *closure, struct closure_object *object)
{
	FOR_EACH(name, object->elf.needed) {
		struct search search = { .closure = closure, .needer = object, .name = *name };

		search.found = find_by_name(closure, *name);
		if (!search.found)
			search_library(&search);
		if (search.found)
			ARRAY_ADD(closure->fs.pool, &object->needs, search.found);
		else
			record_failure(closure, &search);
	}
}

/* A library that defines no version at all satisfies every need, with only a warning from the
 * loader. */
static void check_versions(struct closure *closure, const struct closure_object *object)
{
	struct pool *pool = closure->fs.pool;

	FOR_EACH(name, object->elf.needed) {
		const struct closure_object *provider = find_by_name(closure, *name);
		string_list lacking = { 0 };

		if (!provider || !provider->elf.versions_defined.count)
			continue;
		FOR_EACH(need, object->elf.versions_needed)
			if (text_equal(need->library, *name) &&
			    !list_has(&provider->elf.versions_defined, need->version))
				list_add(pool, &lacking, need->version);
		if (!lacking.count)
			continue;

		struct closure_problem problem = {
			.fault = FAULT_VERSION,
			.name = *name,
			.needer = object,
			.provider = provider,
			.detail = list_join(pool, &lacking, ", "),
		};
		ARRAY_ADD(pool, &closure->problems, problem);
	}
}

int closure_add(struct closure *closure, const struct fs *where, const char *path,
		rocstrap_error **err)
{
	struct closure_object root = { .name = path_name(path),
				       .path = path,
				       .sysroot = where->sysroot,
				       .source = SOURCE_GIVEN };
	size_t first = closure->objects.count;

	if (elf_read(where, path, &root.elf, err) < 0)
		return -1;
	/* A program's $ORIGIN is its real directory; a library's is that of the name by which it
	 * was opened. */
	const char *real = root.elf.interpreter ? fs_realpath(where, path) : NULL;
	if (real)
		root.path = real;
	admit(closure, &root);
	/* The list grows as needs are found, which gives the loader's breadth-first order. */
	for (size_t i = first; i < closure->objects.count; i++) {
		if (i >= OBJECTS_MAX)
			return error_set(err, FORMAT, NULL, "%s needs more than %d libraries", path,
					 OBJECTS_MAX);
		resolve_needs(closure, closure->objects.items[i]);
		check_versions(closure, closure->objects.items[i]);
	}
	return pool_check(closure->fs.pool, err);
}

static void order_after_needs(struct pool *pool, struct closure_object *object,
			      closure_objects *order)
{
	if (object->ordered)
		return;
	object->ordered = true;
	FOR_EACH(need, object->needs)
		order_after_needs(pool, *need, order);
	ARRAY_ADD(pool, order, object);
}

closure_objects closure_load_order(struct closure *closure)
{
	closure_objects order = { 0 };

	FOR_EACH(object, closure->objects)
		(*object)->ordered = false;
	FOR_EACH(object, closure->objects)
		order_after_needs(closure->fs.pool, *object, &order);
	return order;
}

bool closure_lacks_glibc(const struct closure_problem *problem)
{
	return problem->fault == FAULT_VERSION && text_after(problem->detail, "GLIBC_");
}

const char *closure_describe(struct pool *pool, const struct closure_problem *problem)
{
	if (problem->fault == FAULT_VERSION)
		return pool_printf(pool, "%s needs the symbol version %s, which %s does not have",
				   problem->needer->path, problem->detail, problem->provider->path);
	if (problem->fault == FAULT_FUNCTION)
		return pool_printf(pool, "%s calls %s, which %s does not have (undefined symbol)",
				   problem->needer->path, problem->detail, problem->provider->path);
	if (problem->fault == FAULT_UNREADABLE)
		return pool_printf(pool, "%s; %s needs it", problem->detail,
				   path_name(problem->needer->path));
	if (problem->passed_over)
		return pool_printf(pool, "%s %s; %s needs it", problem->passed_over,
				   problem->foreign ? "was built for another kind of machine"
						    : "may not be read",
				   path_name(problem->needer->path));
	return pool_printf(pool, "%s is missing; %s needs it", problem->name,
			   path_name(problem->needer->path));
}

const char *closure_describe_all(struct pool *pool, const struct closure *closure)
{
	string_list lines = { 0 };

	FOR_EACH(problem, closure->problems)
		list_addf(pool, &lines, "\n  %s", closure_describe(pool, problem));
	return list_join(pool, &lines, "");
}
