#include "rocm/stand_in.h"

#include "base/sha256.h"
#include "rocm/layout.h"
#include "rocm/made_library.h"
#include "rocm/preload.h"
#include "rocm/stray_variables.h"

#include <dlfcn.h>
#include <elf.h>

#define FILE_PREFIX "inert-"

/* No library that computes, or that talks to the driver for one that does, may ever be here. */
static const struct {
	const char *library, *functions;
} observers[] = {
	{ "libroctracer64.so*", "roctracer_*" },
	{ "libroctx64.so*|librocprofiler-sdk-roctx.so*", "roctx*" },
	{ "librocprofiler-sdk.so*", "rocprofiler_*" },
	{ "librocprofiler-sdk-attach.so*", "rocprofiler_attach*" },
	{ "librocprofiler-sdk-rocpd.so*", "rocpd_*" },
	{ "librocprofiler-register.so*", "rocprofiler_register_*" },
	{ "libamd_smi.so*", "amdsmi_*" },
	{ "librocm_smi64.so*", "rsmi_*" },
};

/* The four things that a stand-in's function can do, for x86-64, as AMD's plugins are. */
static const struct code {
	unsigned char fail[6], give_zero[3], store_text[13], give_text[8];
	char text[96];
} code = {
	/* mov $100, %eax; ret. That is no library's success. */
	.fail = { 0xb8, 100, 0, 0, 0, 0xc3 },
	/* xor %eax, %eax; ret */
	.give_zero = { 0x31, 0xc0, 0xc3 },
	/* lea text(%rip), %rax; mov %rax, (%rsi); xor %eax, %eax; ret */
	.store_text = { 0x48, 0x8d, 0x05, 14, 0, 0, 0, 0x48, 0x89, 0x06, 0x31, 0xc0, 0xc3 },
	/* lea text(%rip), %rax; ret */
	.give_text = { 0x48, 0x8d, 0x05, 1, 0, 0, 0, 0xc3 },
	.text = "profiling is off: this ROCm lacks the library, and rocstrap stands in for it",
};

/* A function fails, so that no caller reads results that were never written, unless it is here. */
static size_t code_for(const char *function)
{
	if (text_matches(function, "amdsmi_status_code_to_string|rsmi_status_string"))
		return offsetof(struct code, store_text);
	if (text_matches(function, "roctracer_*_string|rocprofiler_get_status_*|*_error_string"))
		return offsetof(struct code, give_text);
	/* The first gives a pointer, the second runs as the plugin loads, and the rest only mark.
	 */
	if (text_matches(function, "roctracer_default_pool*|rocprofiler_force_configure|roctx*"))
		return offsetof(struct code, give_zero);
	return offsetof(struct code, fail);
}

/* The patterns of the library's functions, or NULL if it must be the real one. */
static const char *functions_of(const char *library)
{
	for (size_t i = 0; i < COUNT_OF(observers); i++)
		if (text_matches(library, observers[i].library))
			return observers[i].functions;
	return NULL;
}

/* AMD's own builds have these libraries, so there a missing one shows a plugin for another release,
 * or a broken installation. */
static bool may_lack_observers(const rocstrap_rocm *rocm)
{
	if (!rocm || OWN_MACHINE != EM_X86_64)
		return false;
	return rocm->packaging != PACKAGED_BY_AMD && rocm->packaging != PACKAGED_BY_THEROCK &&
	       rocm->packaging != PACKAGED_BY_PIP;
}

static bool is_absent_observer(const struct closure_problem *problem)
{
	if (problem->fault != FAULT_MISSING || !functions_of(problem->name))
		return false;
	/* One that is there and may not be read is a fault to report. */
	if (problem->passed_over && !problem->foreign)
		return false;
	/* ROCm's own libraries may rely on the answers, as RCCL does for the links between GPUs. */
	return !rocm_owns_library(problem->needer->name);
}

/* Under `env` or `exec`, a view's stand-in would hide the real library, or pass for it. */
static void leave_out_views(struct closure *closure)
{
	struct pool *pool = closure->fs.pool;
	string_list others = { 0 };

	FOR_EACH(directory, closure->library_path)
		if (!fs_exists(&closure->fs, path_join(pool, *directory, "../" VIEW_MARKER)))
			list_add(pool, &others, *directory);
	closure->library_path = others;
}

bool stand_in_gives_way_to(const struct fs *fs, const rocstrap_rocm *rocm, const char *path)
{
	const char *hip = rocstrap_rocm_component_path(rocm, "hip");

	if (!hip || !may_lack_observers(rocm) || !functions_of(path_name(path)))
		return false;
	return !other_rocm_around(fs, path, fs_host_path(fs, hip));
}

/* The real library that the loader finds outside every ROCm, such as one that the user built. NULL
 * if there is none. `bare` models that loader; it starts zeroed, and serves later calls too. */
static const char *find_standalone(const struct closure *closure, struct closure *bare,
				   const struct closure_problem *absent)
{
	struct fs where = { .pool = closure->fs.pool, .sysroot = absent->needer->sysroot };

	if (!bare->ctx) {
		closure_start(bare, closure->ctx, closure->fs.pool, NULL);
		bare->fs = closure->fs;
		leave_out_views(bare);
	}
	if (closure_add(bare, &where, absent->needer->path, NULL) < 0)
		return NULL;
	FOR_EACH(object, bare->objects) {
		const char *path = (*object)->path;

		if (!list_has(&(*object)->aliases, absent->name))
			continue;
		if (stand_in_gives_way_to(&bare->fs, closure->rocm, path))
			return path;
	}
	return NULL;
}

void stand_ins_choose(struct closure *closure)
{
	struct closure bare = { 0 };
	size_t kept = 0;

	if (!may_lack_observers(closure->rocm))
		return;
	/* By index, since the list may move while a library is tried. */
	for (size_t i = 0; i < closure->problems.count; i++) {
		struct closure_problem problem = closure->problems.items[i];
		const char *real;

		if (!is_absent_observer(&problem)) {
			closure->problems.items[kept++] = problem;
			continue;
		}
		real = find_standalone(closure, &bare, &problem);
		if (!real || !preload_add_if_loadable(closure, real))
			ARRAY_ADD(closure->fs.pool, &closure->stand_ins, problem);
	}
	closure->problems.count = kept;
}

const char *stand_ins_describe(struct pool *pool, const struct closure *closure)
{
	string_list names = { 0 };

	FOR_EACH(absent, closure->stand_ins)
		list_add_new(pool, &names, absent->name);
	if (!names.count)
		return NULL;
	return pool_printf(pool,
			   "profiling is off: the ROCm at %s lacks %s, so inert stand-ins are used",
			   closure->rocm->prefix, list_join(pool, &names, ", "));
}

/* The stand-in defines just what `needer` imports, so no list of functions ages. */
static int design(struct pool *pool, const char *name, const char *needer,
		  struct made_library *library, rocstrap_error **err)
{
	const char *functions = functions_of(name);
	string_list imports;

	*library = (struct made_library){ .soname = name, .code = &code, .code_size = sizeof code };
	if (elf_imports(pool, needer, &imports, err) < 0)
		return -1;
	FOR_EACH(import, imports) {
		struct made_symbol symbol = { .name = *import };

		if (!text_matches(*import, functions))
			continue;
		symbol.offset = code_for(*import);
		ARRAY_ADD(pool, &library->symbols, symbol);
	}
	return pool_check(pool, err);
}

int stand_ins_open(const struct closure *closure, rocstrap_error **err)
{
	AUTO_POOL(pool);

	FOR_EACH(absent, closure->stand_ins) {
		const char *needer = absent->needer->path;
		struct made_library library;

		if (dlopen(absent->name, RTLD_LAZY | RTLD_NOLOAD))
			continue;
		if (design(pool, absent->name, needer, &library, err) < 0)
			return -1;
		if (made_library_open(&library, needer, err) < 0)
			return -1;
	}
	return 0;
}

/* Whether the ROCm has that library, in any version. */
static bool has_some_version(const rocstrap_rocm *rocm, const char *name)
{
	size_t stem = strcspn(name, ".") + strlen(".");

	FOR_EACH(library, rocm->libraries)
		if (strncmp(path_name(*library), name, stem) == 0)
			return true;
	return false;
}

/* The file is named by its content, and so is the view that holds it. */
static void add_entries(struct pool *pool, const struct made_library *library,
			view_entries *entries)
{
	struct view_entry file = { 0 };
	struct view_entry link = { .path = path_join(pool, "lib", library->soname) };
	struct sha256 hash = sha256_start();

	file.text = made_library_bytes(pool, library, &file.binary_size);
	if (pool->failed)
		return;
	sha256_add(&hash, file.text, file.binary_size);

	struct sha256_text name = sha256_finish(&hash);
	link.link = pool_printf(pool, FILE_PREFIX "%.16s", name.digits);
	file.path = path_join(pool, "lib", link.link);
	ARRAY_ADD(pool, entries, file);
	ARRAY_ADD(pool, entries, link);
}

int stand_ins_link(const rocstrap_context *ctx, struct pool *pool, const rocstrap_rocm *rocm,
		   const char *plugin, view_entries *entries, rocstrap_error **err)
{
	struct closure closure;

	if (!plugin || !may_lack_observers(rocm))
		return 0;
	closure_start(&closure, ctx, pool, rocm);
	leave_out_views(&closure);
	if (closure_add(&closure, HOST_FS(pool), plugin, NULL) < 0)
		return pool_check(pool, err);
	stand_ins_choose(&closure);
	FOR_EACH(absent, closure.stand_ins) {
		struct made_library library;

		/* Without preloading, a stand-in would also get the calls that ROCm's own libraries
		 * mean for their version. */
		if (absent->needer != closure.objects.items[0] ||
		    has_some_version(rocm, absent->name))
			continue;
		if (strchr(absent->name, '/'))
			continue;
		if (design(pool, absent->name, plugin, &library, err) < 0)
			return -1;
		add_entries(pool, &library, entries);
	}
	return pool_check(pool, err);
}

bool stand_in_is_at(const struct fs *fs, const char *path)
{
	const char *real = fs_realpath(fs, path);

	return real && text_after(path_name(real), FILE_PREFIX);
}
