#include "fuzz/fuzz.h"

#include "base/file.h"
#include "base/plugin_package.h"
#include "base/version.h"
#include "base/wire.h"
#include "rocm/bitcode.h"
#include "rocm/closure.h"
#include "rocm/elf_symbols.h"
#include "rocm/gpu_bundle.h"

#include <fcntl.h>

static void version(const struct input *input)
{
	string_list words = text_split(input->pool, input->text, "\n");
	struct plugin_package package;
	struct version a, b, rocm;

	if (words.count < 2)
		return;
	plugin_package_parse(input->pool, words.items[0], &package);
	REQUIRE(version_compare_texts(words.items[0], words.items[1]) ==
		-version_compare_texts(words.items[1], words.items[0]));
	if (!version_parse(input->pool, words.items[0], &a))
		return;
	if (!version_parse(input->pool, words.items[1], &b))
		return;
	REQUIRE(version_compare(&a, &a) == 0);
	REQUIRE(version_matches(&a, &a));
	REQUIRE((version_compare(&a, &b) < 0) == (version_compare(&b, &a) > 0));
	version_same_build(&a, &b);
	version_rocm_suffix(input->pool, &a, &rocm);
}

static void elf(const struct input *input)
{
	const char *path = fuzz_file(input, "library.so", input->data, input->size);
	struct elf_file file;

	elf_symbol_list symbols = elf_symbols(input->pool, input->data, input->size);
	FOR_EACH(symbol, symbols)
		REQUIRE(strlen(symbol->name) < input->size);
	elf_exports(path, "GetPjrtApi");
	elf_unmet_imports(input->pool, path, path, "*");
	gpu_targets_in_library(input->pool, path);

	struct elf_survey survey;
	REQUIRE(elf_survey(input->pool, path, &survey, NULL) == 0);
	FOR_EACH(function, survey.functions)
		REQUIRE(strlen(function->name) < input->size);
	FOR_EACH(name, survey.imports)
		REQUIRE(strlen(*name) < input->size);
	if (elf_read(HOST_FS(input->pool), path, &file, NULL) < 0)
		return;
	closure_run_path(input->pool, &file, path);
	REQUIRE(elf_glibc_needed(&file) >= 0);
}

static void gpu_bundle(const struct input *input)
{
	string_list targets = gpu_bundle_targets(input->pool, input->data, input->size);

	FOR_EACH(target, targets)
		REQUIRE(text_after(*target, "gfx") && !strpbrk(*target, BLANKS ":"));
}

static void bitcode(const struct input *input)
{
	const char *producer =
		bitcode_producer(input->pool, (unsigned char *)input->data, input->size);

	REQUIRE(!producer || strlen(producer) <= input->size * 8);
}

static void check_round_trip(const struct input *input)
{
	string_list fields = wire_parse(input->pool, input->text);
	const char *line = wire_line(input->pool, fields.items);
	const char *without_newline = pool_strndup(input->pool, line, strlen(line) - 1);
	string_list again = wire_parse(input->pool, without_newline);

	REQUIRE(again.count == fields.count);
	for (size_t i = 0; i < fields.count; i++)
		REQUIRE(text_equal(fields.items[i], again.items[i]));
}

static void helper_protocol(const struct input *input)
{
	const char *path = fuzz_file(input, "lines", input->data, input->size);
	struct wire_reader reader = { .ctx = input->ctx };
	AUTO_ERROR *error = NULL;
	AUTO_CHILD(child);

	check_round_trip(input);
	child.pending = malloc(CHILD_LINE_MAX + 1);
	child.lines_fd = open(path, O_RDONLY | O_CLOEXEC);
	if (wire_collect(&child, &reader, input->pool, &error) == 0 || reader.unfinished)
		return;
	REQUIRE(error);
	REQUIRE(rocstrap_error_name(error));
	REQUIRE(rocstrap_error_remedy(error));
}

const struct fuzz_target base_targets[] = {
	{ "version", version },
	{ "elf", elf },
	{ "bitcode", bitcode },
	{ "gpu-bundle", gpu_bundle },
	{ "helper-protocol", helper_protocol },
	{ 0 },
};
