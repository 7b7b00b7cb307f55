/* The parts of ROCm that pip has put among a Python's packages. */
#include "doctor/libraries.h"
#include "doctor/python.h"

#define SDK_WHEELS "rocm_sdk_core-*.dist-info|rocm_sdk_libraries*.dist-info|rocm_sdk_dev*.dist-info"
#define FAMILY_FOLDERS "_rocm_sdk_libraries_gfx*"
/* What rocm-sdk-libraries holds. */
#define MATHS_LIBRARIES "lib*blas*|lib*fft*|lib*rand*|lib*solver*|lib*sparse*|libMIOpen*|librccl*"

struct sdk_wheel {
	const char *name, *version;
};

/* `record` is a name such as "rocm_sdk_core-7.13.0.dist-info". */
static struct sdk_wheel wheel_of(struct pool *pool, const char *record)
{
	size_t name_length = strcspn(record, "-");
	const char *name = pool_strndup(pool, record, name_length);
	const char *version = record + name_length + strspn(record + name_length, "-");

	return (struct sdk_wheel){
		.name = text_replace(pool, name, "_", "-"),
		.version = text_replace(pool, version, ".dist-info", ""),
	};
}

/* Two nightlies of one X.Y.Z differ as much as two releases, so the whole version counts. */
void check_sdk_wheels(struct exam *exam, const struct fs *fs, const char *site)
{
	struct pool *pool = exam->pool;
	string_list records = fs_list(fs, site, SDK_WHEELS);
	string_list strays = { 0 };
	string_list wanted = { 0 };
	struct sdk_wheel core;
	const char *remedy;

	/* The core's name sorts first. */
	if (!records.count || !text_after(records.items[0], "rocm_sdk_core-"))
		return;
	core = wheel_of(pool, records.items[0]);
	FOR_EACH(record, records) {
		struct sdk_wheel wheel = wheel_of(pool, *record);

		if (text_equal(wheel.version, core.version))
			continue;
		list_addf(pool, &strays, "%s %s", wheel.name, wheel.version);
		list_addf(pool, &wanted, "%s==%s", wheel.name, core.version);
	}
	if (!strays.count)
		return;
	remedy = pool_printf(pool, "Install %s there, from the index that rocm-sdk-core came from.",
			     list_join(pool, &wanted, " "));
	exam_report(exam, FINDING_SDK_MIXED, ROCSTRAP_WARNING, remedy,
		    "the SDK's wheels in %s are of several builds: rocm-sdk-core is %s, beside %s",
		    fs_realpath(fs, site), core.version, list_join(pool, &strays, ", "));
}

/* NULL if pip has put no SDK there. */
static const char *version_of_core(const struct fs *fs, const char *site)
{
	string_list records = fs_list(fs, site, "rocm_sdk_core-*.dist-info");

	return records.count ? wheel_of(fs->pool, records.items[0]).version : NULL;
}

/* That of its core; NULL unless the ROCm in use is one that pip has installed. */
static const char *version_of_own_sdk(const struct exam *exam)
{
	struct fs fs;

	if (!exam->rocm || exam->rocm->packaging != PACKAGED_BY_PIP)
		return NULL;
	if (exam->runtime->origin == ROCM_IN_STORE)
		return NULL;
	fs = exam_rocm_fs(exam);
	return version_of_core(&fs, exam->rocm->prefix);
}

static const char *remedy_for_wheel(const struct exam *exam, const char *name, const char *version,
				    const char *condition)
{
	return pool_printf(exam->pool,
			   "Install %s==%s in %s%s, from the index that rocm-sdk-core came from.",
			   name, version, exam->rocm->prefix, condition);
}

const char *sdk_remedy_for_target(const struct exam *exam, const char *target)
{
	const char *version = version_of_own_sdk(exam);
	const struct target *known = target_find(target);
	struct pool *pool = exam->pool;
	struct fs fs;

	if (!version)
		return NULL;
	fs = exam_rocm_fs(exam);
	/* Older SDKs have one wheel of libraries for each family, with the device code inside. */
	if (known && known->family && fs_list(&fs, exam->rocm->prefix, FAMILY_FOLDERS).count)
		return remedy_for_wheel(exam,
					pool_printf(pool, "rocm-sdk-libraries-%s", known->family),
					version, " in place of any other family's");
	return remedy_for_wheel(exam, pool_printf(pool, "rocm-sdk-device-%s", target), version,
				" (anew, if it is there)");
}

const char *sdk_remedy_for_library(const struct exam *exam, const char *name)
{
	const char *version = version_of_own_sdk(exam);

	if (!version || !text_matches(name, MATHS_LIBRARIES))
		return NULL;
	return remedy_for_wheel(exam, "rocm-sdk-libraries", version, " (anew, if it is there)");
}

bool python_has_sdk(const struct exam *exam, const struct python_exam *subject)
{
	FOR_EACH(site, subject->python.sites)
		if (fs_is_directory(&exam->fs, path_join(exam->pool, *site, "_rocm_sdk_core")))
			return true;
	return false;
}

/* pytorch.org's wheels keep their libraries in torch/lib or below triton, and auditwheel's in
 * NAME.libs. */
static void check_bundled_hip(struct exam *exam, const char *site, const char *pattern)
{
	struct pool *pool = exam->pool;
	string_list copies = fs_glob(&exam->fs, site, pattern);

	FOR_EACH(copy, copies) {
		const char *below = *copy + strlen(site) + strlen("/");
		const char *package = pool_strndup(pool, below, strcspn(below, "./"));
		const char *directory = path_parent(pool, *copy);
		const char *real_path = fs_realpath(&exam->fs, *copy);

		/* A link to the ROCm's own HIP is how people mend this. */
		if (!real_path || !path_within(real_path, directory))
			continue;
		exam_report(exam, FINDING_PYTHON_SECOND_HIP, ROCSTRAP_NOTE, NULL,
			    "%s has a HIP of its own in %s; JAX alone works, but in a process that "
			    "imports both, the second to start can fail or find no GPU",
			    package, directory);
	}
}

/* Whether the ROCm has a library of the object's name, and the object is not that one. */
static bool displaces_library(const struct fs *fs, const rocstrap_rocm *rocm,
			      const struct closure_object *object)
{
	bool has_namesake = false;

	FOR_EACH(library, rocm->libraries) {
		if (!text_equal(path_name(*library), object->name))
			continue;
		if (text_equal(fs_realpath(fs, *library), fs_realpath(fs, object->path)))
			return false;
		has_namesake = true;
	}
	return has_namesake;
}

void check_sdk_is_loaded(struct exam *exam, const struct python_exam *subject,
			 const struct closure *closure)
{
	struct pool *pool = exam->pool;
	string_list strangers = { 0 };
	const rocstrap_rocm *sdk;
	const char *remedy;

	if (!subject->verdict.runtime || !python_has_sdk(exam, subject))
		return;
	sdk = runtime_rocm(subject->verdict.runtime, pool);
	/* If the SDK is the ROCm that was examined, check_libraries() has seen to this. */
	if (!sdk || (exam->rocm && text_equal(exam->rocm->prefix, sdk->prefix)))
		return;
	FOR_EACH(entry, closure->objects) {
		const struct closure_object *object = *entry;

		if (object->source != SOURCE_LD_LIBRARY_PATH || !rocm_owns_library(object->name))
			continue;
		if (displaces_library(&exam->fs, sdk, object))
			list_add(pool, &strangers, object->path);
	}
	if (!strangers.count)
		return;
	remedy = pool_printf(pool, "%s  # or `%s`, whose hook loads the SDK by path",
			     command_to_drop(closure, &strangers),
			     python_install_command(pool, subject->python.prefix));
	exam_report(
		exam, FINDING_LIBRARY_MIXED, ROCSTRAP_WARNING, remedy,
		"JAX in %s would not get the SDK that is installed there, since LD_LIBRARY_PATH "
		"brings in %s",
		subject->python.prefix, list_join(pool, &strangers, ", "));
}

/* AMD's torch forces its own release of the SDK into an environment, whatever JAX's plugin was
 * built against. The plugin's version names that, as 0.9.1+rocm7.13.0 does. */
static void check_build_of_plugin(struct exam *exam, const char *site, const char *pjrt)
{
	const char *core = version_of_core(&exam->fs, site);
	struct version plugin, built_for;
	struct pool *pool = exam->pool;
	const char *remedy;

	if (!core || !pjrt || !version_parse(pool, pjrt, &plugin))
		return;
	if (!version_rocm_suffix(pool, &plugin, &built_for))
		return;
	if (version_same_series(built_for.text, core))
		return;
	remedy = pool_printf(pool,
			     "Install the two wheels of the plugin whose versions end in +rocm%s "
			     "there, or the SDK's wheels of %s, from the index that rocm-sdk-core "
			     "came from.",
			     core, built_for.text);
	exam_report(exam, FINDING_SDK_MIXED, ROCSTRAP_WARNING, remedy,
		    "JAX's plugin %s was built for ROCm %s, and rocm-sdk-core in %s is %s", pjrt,
		    built_for.text, site, core);
}

void check_python_sdk(struct exam *exam, const struct python_exam *subject,
		      const struct jax_packages *packages)
{
	FOR_EACH(site, subject->python.sites) {
		check_build_of_plugin(exam, *site, packages->pjrt);
		check_sdk_wheels(exam, &exam->fs, *site);
		check_bundled_hip(exam, *site, "torch/lib/libamdhip64*");
		check_bundled_hip(exam, *site, "triton/backends/amd/lib/libamdhip64*");
		check_bundled_hip(exam, *site, "*.libs/libamdhip64*");
	}
}
