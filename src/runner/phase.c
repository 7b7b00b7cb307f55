/* Which tests a phase runs, and what becomes of their results. */
#include "runner/phase.h"

#include "base/file.h"
#include "base/report.h"

#include <unistd.h>

int phase_record(struct phase *phase, const struct slot *slot, struct test *test, struct result result,
		 rocstrap_error **err)
{
	struct run *run = phase->run;
	struct result earlier;
	AUTO_POOL(pool);

	if (slot) {
		result.attempts = test->attempts + 1;
		result.finished = !outcome_is_failure(result.outcome) || result.attempts > run->options.reruns;
		result.start = slot->running ? run_wall_clock() - (clock_seconds() - slot->started) : 0;
		result.host = phase->host;
		result.gpus = slot->lane->gpus;
		result.lane = slot->lane->label;
	}
	/* A pass after a failure is flaky, and a skip after one does not excuse it. */
	if (outcome_is_failure(test->outcome) && !outcome_is_failure(result.outcome)) {
		if (journal_fetch(pool, test, &earlier, err) < 0)
			return -1;
		result.outcome = result.outcome == OUTCOME_SKIPPED ? earlier.outcome : OUTCOME_FLAKY;
		result.message = earlier.message;
		result.details = earlier.details;
		result.output = earlier.output;
	}
	if (journal_record(run->journal, &run->suite, test, &result, err) < 0)
		return -1;
	if (slot && !result.finished) {
		test->failed_in = slot->claim.serial;
		schedule_give_back(&phase->schedule, test);
	}
	run_hear_result(run, &result);
	return 0;
}

static const char *reason_to_skip(struct phase *phase, struct pool *pool, const struct test *test)
{
	const struct test_options *options = &phase->run->options;
	const char *list = name_list_match(&phase->skip_list, test->id);

	if (list)
		return pool_printf(pool, "listed in %s", list);
	if (test->multi ? options->only_single : options->only_multi)
		return "left out by --only";
	return test->multi && !phase->lanes->multi.count ? phase->lanes->why_no_multi : NULL;
}

static test_list unfinished(const struct suite *suite, struct pool *pool, bool multi)
{
	test_list tests = { 0 };

	FOR_EACH(test, suite->tests)
		if (!(*test)->finished && !(*test)->foreign && (*test)->multi == multi)
			ARRAY_ADD(pool, &tests, *test);
	return tests;
}

/* In a Slurm task, leaves to the others what is theirs. */
static int take_share(struct phase *phase, rocstrap_error **err)
{
	struct run *run = phase->run;
	AUTO_POOL(pool);

	for (int multi = 0; multi < 2; multi++) {
		test_list tests = unfinished(&run->suite, pool, multi);

		if (pool_check(pool, err) < 0 ||
		    schedule_share(&run->suite, &tests, run->options.task, run->options.tasks, err) < 0)
			return -1;
		phase->adopts = tests.count && !tests.items[0]->foreign;
	}
	return run_follow_tasks(run, pool_printf(pool, "journal-%ld.*", run->options.task), err);
}

static int sort_out(struct phase *phase, rocstrap_error **err)
{
	struct run *run = phase->run;
	bool any_multi = false;

	FOR_EACH(test, run->suite.tests) {
		(*test)->multi |= name_list_match(&phase->multi_list, (*test)->id) != NULL;
		any_multi |= (*test)->multi;
		name_list_match(&phase->skip_list, (*test)->id);
	}
	name_list_warn_of_unused(run->ctx, &phase->skip_list);
	name_list_warn_of_unused(run->ctx, &phase->multi_list);
	if (run->options.only_multi && !any_multi)
		run_add_problem(run, "--only multi selects nothing: no test is marked multiaccelerator or listed");
	phase->adopts = true;
	if (run->options.attempt && take_share(phase, err) < 0)
		return -1;
	FOR_EACH(test, run->suite.tests) {
		AUTO_POOL(pool);
		const char *reason = (*test)->finished || (*test)->foreign ? NULL : reason_to_skip(phase, pool, *test);

		if (reason &&
		    phase_record(phase, NULL, *test, result_new((*test)->id, OUTCOME_SKIPPED, reason), err) < 0)
			return -1;
	}
	return 0;
}

int phase_schedule(struct phase *phase, rocstrap_error **err)
{
	AUTO_POOL(pool);
	test_list tests = unfinished(&phase->run->suite, pool, phase->multi);

	phase->scheduled = true;
	return pool_check(pool, err) < 0
		       ? -1
		       : schedule_start(&phase->schedule, &phase->run->suite, &tests, phase->slots.count, err);
}

/* A suite may size its parameters by the number of GPUs, so those for several can be new. No others may. */
static int compare_line(void *user, const string_list *fields, uint64_t offset, rocstrap_error **err)
{
	struct phase *phase = user;
	struct run *run = phase->run;
	const char *id = fields->items[1], *reason;
	struct test *test;
	AUTO_POOL(pool);

	(void)offset;
	if (!report_is(fields, "test", 3) || suite_find(&run->suite, id))
		return 0;
	if (!phase->multi && !phase->disagreed)
		run_add_problem(
			run,
			"workers collected different tests, such as %s; ids must not depend on chance or on the GPU",
			id);
	phase->disagreed |= !phase->multi;
	if (!phase->multi || !phase->adopts ||
	    !(text_equal(fields->items[2], "multi") || name_list_match(&phase->multi_list, id)))
		return 0;
	test = suite_add(&run->suite, id, err);
	if (!test || journal_write(run->journal, (const char *[]){ "test", id, "multi", NULL }, err) < 0)
		return -1;
	test->multi = true;
	reason = reason_to_skip(phase, pool, test);
	if (reason)
		return phase_record(phase, NULL, test, result_new(id, OUTCOME_SKIPPED, reason), err);
	schedule_give_back(&phase->schedule, test);
	return 0;
}

int phase_take_listing(struct phase *phase, const char *path, const char *digest, rocstrap_error **err)
{
	struct run *run = phase->run;
	const char *list = run_file(run, run->pool, "tests");

	if (!run->suite.digest) {
		if (file_link_first(path, list, err) < 0 || run_load(run, err) < 0 || sort_out(phase, err) < 0 ||
		    phase_schedule(phase, err) < 0)
			return -1;
	}
	if (!text_equal(digest, run->suite.digest) &&
	    journal_read_lines(path, JOURNAL_KIND, &(uint64_t){ 0 }, compare_line, phase, err) < 0)
		return -1;
	unlink(path);
	return 0;
}
