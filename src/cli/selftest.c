#include "base/child.h"
#include "base/companion.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/output.h"
#include "cli/progress_bar.h"
#include "cli/selftest_programs.h"
#include "doctor/doctor.h"

#include <math.h>

#define TOLERANCE 1e-3

struct selftest {
	struct cli *cli;
	const char *command, *directory;
	long seconds;
	string_list lines;
	json_t *checks;
};

/* Runs one of our commands with --json. Returns what it printed, if that is JSON. *problem says why it failed. */
static json_t *ask(const struct selftest *test, string_list words, const char **problem)
{
	struct pool *pool = test->cli->pool;
	double deadline = clock_seconds() + (double)test->seconds;
	string_list argv = { 0 }, lines = { 0 };
	AUTO_ERROR *error = NULL;
	enum child_event event;
	json_t *answer;
	const char *line;
	AUTO_CHILD(child);

	list_add(pool, &argv, test->command);
	list_extend(pool, &argv, words);
	list_add(pool, &argv, "--json");
	context_add_flags(test->cli->ctx, pool, &argv);
	if (child_spawn(&child, test->cli->ctx, &argv, &error) < 0) {
		*problem = pool_strdup(pool, rocstrap_error_message(error));
		return NULL;
	}
	while ((event = child_read_line(&child, deadline, &line)) == CHILD_LINE)
		list_add(pool, &lines, pool_strdup(pool, line));
	if (event == CHILD_TIMEOUT) {
		*problem = pool_printf(pool, "no answer within %ld s", test->seconds);
		return NULL;
	}
	child_wait(&child);
	answer = json_loads(list_join(pool, &lines, "\n"), 0, NULL);
	*problem = pool_strdup(pool, json_string_value(json_object_get(json_object_get(answer, "error"), "message")));
	if (!*problem && (child.status || !answer))
		*problem = pool_printf(pool, "it %s: %s", child_ending(&child, pool), list_join(pool, &lines, "\n"));
	return answer;
}

static void record(struct selftest *test, const char *name, double start, const char *problem)
{
	struct cli *cli = test->cli;
	const char *row =
		pool_printf(cli->pool, "%-6s %5.1f s  %s", problem ? "FAILED" : "ok", clock_seconds() - start, name);

	if (problem)
		row = text_replace(cli->pool, pool_printf(cli->pool, "%s\n%s", row, problem), "\n", "\n    ");
	if (!cli->json)
		fprintf(cli->out, "%s\n", row);
	fflush(cli->out);
	list_addf(cli->pool, &test->lines, "    %s", text_replace(cli->pool, row, "\n", "\n    "));
	json_array_append_new(test->checks, json_pack("{ss so}", "name", name, "problem", json_text(problem)));
	cli->status |= problem != NULL;
}

static string_list words_for(const struct selftest *test, const char *command, const char *file, const char *flag)
{
	string_list words = { 0 };

	list_add(test->cli->pool, &words, command);
	list_add(test->cli->pool, &words, path_join(test->cli->pool, test->directory, file));
	list_add_new(test->cli->pool, &words, flag);
	return words;
}

static const char *run_file(const struct selftest *test, const char *file, const char *flag, double expected)
{
	const char *problem;
	json_auto_t *answer = ask(test, words_for(test, "run", file, flag), &problem);
	json_t *outputs = json_object_get(answer, "outputs"), *output;
	size_t index;

	if (problem)
		return problem;
	json_array_foreach(outputs, index, output) {
		double value = json_number_value(json_object_get(output, "values"));

		if (!(fabs(value - expected) <= TOLERANCE * expected))
			problem = pool_printf(test->cli->pool, "the result is %g, and should be %g", value, expected);
	}
	return json_array_size(outputs) ? problem : "there is no result";
}

static int write_program(const struct selftest *test, const struct selftest_program *program, rocstrap_error **err)
{
	const char *text = selftest_text(test->cli->pool, program);

	return file_replace(path_join(test->cli->pool, test->directory, "program.mlir"), text, strlen(text), false,
			    err);
}

static void check_compiled(struct selftest *test, const char *target)
{
	struct pool *pool = test->cli->pool;
	string_list words =
		words_for(test, "compile", "program.mlir", target ? pool_printf(pool, "--target=%s", target) : NULL);
	double start = clock_seconds();
	const char *problem;

	list_addf(pool, &words, "--output=%s/program.bin", test->directory);
	json_decref(ask(test, words, &problem));
	record(test, target ? pool_printf(pool, "a file compiled for %s without the GPU", target) : "a compiled file",
	       start, problem ? problem : run_file(test, "program.bin", NULL, selftest_programs[0].expected));
}

static int check_programs(struct selftest *test, const json_t *devices, bool cpu, rocstrap_error **err)
{
	struct pool *pool = test->cli->pool;
	size_t count = json_array_size(devices);

	for (const struct selftest_program *program = selftest_programs; program->name; program++) {
		string_list tried = { 0 };

		if (write_program(test, program, err) < 0)
			return -1;
		/* The first program goes to every device, and the others to one of each target. */
		for (size_t device = 0; !program->collective && device < count; device++) {
			const char *target =
				json_string_value(json_object_get(json_array_get(devices, device), "target"));
			double start = clock_seconds();

			if (program == selftest_programs || !list_has(&tried, target))
				record(test, pool_printf(pool, "%s on device %zu", program->name, device), start,
				       run_file(test, "program.mlir", pool_printf(pool, "--device=%zu", device),
						program->expected));
			list_add(pool, &tried, target);
		}
		if (program->collective && count > 1) {
			double start = clock_seconds();

			record(test, pool_printf(pool, "%s over %zu devices", program->name, count), start,
			       run_file(test, "program.mlir", pool_printf(pool, "--replicas=%zu", count),
					program->expected * (double)count));
		}
		if (program == selftest_programs)
			check_compiled(test, NULL);
		if (program == selftest_programs && !cpu && tried.count)
			check_compiled(test, tried.items[0]);
	}
	return 0;
}

static int show_progress(void *bar, uint64_t done, uint64_t total)
{
	if (total)
		progress_bar_update(bar, done, total);
	return 0;
}

static void install_if_needed(struct selftest *test, bool *cpu)
{
	struct progress_bar bar = { .cli = test->cli };
	rocstrap_context *ctx = test->cli->ctx;
	AUTO_RUNTIME *runtime = NULL;
	AUTO_ERROR *error = NULL;
	double start = clock_seconds();

	*cpu = rocstrap_runtime_select(ctx, &runtime, NULL) == 0 && runtime->cpu;
	if (*cpu)
		context_notify(ctx, ROCSTRAP_WARNING, "the CPU backend is in use, so this says nothing about a GPU");
	if (!runtime || runtime->plugin || ctx->rocm_path)
		return;
	context_notify(ctx, ROCSTRAP_NOTE, "no plugin is installed, so `rocstrap install` comes first");
	rocstrap_install(ctx, NULL, 0, show_progress, &bar, &error);
	progress_bar_clear(&bar);
	record(test, "install", start, error ? rocstrap_error_message(error) : NULL);
}

static const char *compare_with_hsa(const struct selftest *test)
{
	struct pool *pool = test->cli->pool;
	const char *problem;
	json_auto_t *answer = ask(test, text_split(pool, "gpus --check-hsa", " "), &problem);
	json_t *hsa = json_object_get(answer, "hsa"), *difference;
	string_list differences = { 0 };
	size_t index;

	if (!hsa)
		return problem;
	json_array_foreach(json_object_get(hsa, "differences"), index, difference)
		list_add(pool, &differences, pool_strdup(pool, json_string_value(difference)));
	/* On WSL, sysfs knows no GPU. */
	if (differences.count && !json_is_true(json_object_get(answer, "wsl")))
		return list_join(pool, &differences, "\n");
	return json_array_size(json_object_get(hsa, "agents")) ? NULL : "the runtime lists no GPU";
}

static int check_all(struct selftest *test, rocstrap_error **err)
{
	struct pool *pool = test->cli->pool;
	json_auto_t *devices = NULL;
	const char *problem;
	double start;
	bool cpu;

	install_if_needed(test, &cpu);
	start = clock_seconds();
	if (!cpu)
		record(test, "sysfs and the HSA runtime list the same GPUs", start, compare_with_hsa(test));
	start = clock_seconds();
	devices = ask(test, text_split(pool, "devices", " "), &problem);
	record(test, "a client", start, problem);
	return problem ? 0 : check_programs(test, json_object_get(devices, "devices"), cpu, err);
}

static int run(struct cli *cli, rocstrap_error **err)
{
	const char *path = cli_flag_or(cli, "output", "rocstrap-report.md"), *report;
	json_auto_t *checks = json_array();
	struct selftest test = { .cli = cli, .seconds = 600, .checks = checks };
	AUTO_FINDINGS *findings = NULL;
	int outcome;

	if (file_check_replaceable(path, err) < 0 || cli_number(cli, "timeout", 1, 86400, &test.seconds, err) < 0 ||
	    companion_command(cli->ctx, cli->pool, &test.command, err) < 0 ||
	    rocstrap_context_setenv(cli->ctx, "XLA_PYTHON_CLIENT_PREALLOCATE", "false", err) < 0 ||
	    context_scratch(cli->ctx, cli->pool, &test.directory, err) < 0)
		return -1;
	outcome = check_all(&test, err);
	directory_remove(test.directory, NULL);
	if (outcome < 0 || rocstrap_doctor(cli->ctx, (int)test.seconds, &findings, err) < 0)
		return -1;
	report = pool_printf(cli->pool, "%s\n## rocstrap selftest\n\n%s\n", findings_report(cli, findings),
			     findings_anonymize(cli, list_join(cli->pool, &test.lines, "\n")));
	if (pool_check(cli->pool, err) < 0 || file_replace(path, report, strlen(report), false, err) < 0)
		return -1;
	if (cli->json)
		return output_json(cli, json_pack("{sO so}", "checks", checks, "report", json_text(path)), err);
	fprintf(cli->out,
		"Wrote %s, without user or host names.\nWhatever the outcome, please attach it to an issue in "
		"rocstrap's repository.\n",
		path);
	return 0;
}

static const struct flag flags[] = {
	{ "output", "FILE", "Where the report goes (default: rocstrap-report.md)", 'o', NULL },
	{ "timeout", "SECONDS", "The limit for each check (default: 600)", 0, NULL },
	{ 0 },
};

const struct command selftest_command = {
	.details = "Installs if no plugin is here, then checks the numbers of small programs that use device maths, "
		   "BLAS,\n"
		   "MIOpen, FFT and RCCL, and of compiled files. Exits with 1 if any check fails. It sends nothing "
		   "anywhere.",
	.flags = { flags, rocm_flags, json_flag },
	.run = run,
};
