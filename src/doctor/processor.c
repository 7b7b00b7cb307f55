/* Libraries that were built for a newer x86-64 processor than this one. */
#include "doctor/libraries.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	/* Enough for the first processor's lines. The kernel is slow to describe hundreds. */
	CPUINFO_START = 8 << 10,
};

/* What each level of the x86-64 psABI adds, in the kernel's words. */
static const char *const level_flags[] = {
	[2] = "cx16 lahf_lm pni popcnt sse4_1 sse4_2 ssse3",
	[3] = "abm avx avx2 bmi1 bmi2 f16c fma movbe xsave",
	[4] = "avx512bw avx512cd avx512dq avx512f avx512vl",
};

/* Empty if they cannot be read. */
static string_list processor_flags(const struct fs *fs)
{
	AUTO_CLOSE int fd =
		open(fs_host_path(fs, "/proc/cpuinfo"), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char *text = pool_alloc(fs->pool, CPUINFO_START + 1);
	string_list lines;

	if (fd < 0 || !text || read(fd, text, CPUINFO_START) < 0)
		return (string_list){ 0 };
	lines = text_split(fs->pool, text, "\n");
	FOR_EACH(line, lines)
		if (text_after(*line, "flags"))
			return text_split(fs->pool, *line, BLANKS ":");
	return (string_list){ 0 };
}

static string_list lacking_flags(struct pool *pool, const string_list *present, int level)
{
	string_list lacking = { 0 };

	for (int i = 2; i <= level && i < (int)COUNT_OF(level_flags); i++) {
		string_list wanted = text_split(pool, level_flags[i], " ");

		FOR_EACH(flag, wanted)
			if (!list_has(present, *flag))
				list_add(pool, &lacking, *flag);
	}
	return lacking;
}

/* The first of those that need the highest level; NULL if every x86-64 processor runs them all. */
static const struct closure_object *most_demanding(const struct closure *closure)
{
	const struct closure_object *found = NULL;
	int level = 1;

	FOR_EACH(object, closure->objects) {
		if ((*object)->elf.x86_level > level) {
			found = *object;
			level = found->elf.x86_level;
		}
	}
	return found;
}

void check_processor(struct exam *exam, const struct closure *closure, int severity)
{
	const struct closure_object *object = most_demanding(closure);
	struct pool *pool = exam->pool;
	string_list present, lacking;
	const char *remedy;

	if (!object)
		return;
	present = processor_flags(&exam->fs);
	lacking = lacking_flags(pool, &present, object->elf.x86_level);
	if (!present.count || !lacking.count)
		return;
	remedy = pool_printf(pool,
			     "Replace %s with a build for this processor%s. In a virtual machine, "
			     "choose the host's own model of processor.",
			     object->name,
			     rocm_owns_library(object->name) ? ", as `rocstrap install` does" : "");
	exam_report(
		exam, FINDING_LIBRARY_FOREIGN, severity, remedy,
		"%s needs x86-64-v%d, and this processor lacks %s, so the loader says \"CPU ISA "
		"level is lower than required\"",
		object->path, object->elf.x86_level, list_join(pool, &lacking, ", "));
}
