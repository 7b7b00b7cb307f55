/* What `rocstrap test` prints while it runs, and at the end. */
#pragma once

#include "cli/cli.h"
#include "runner/run.h"

struct test_display {
	struct cli *cli;
	double next_time;
	bool drawn;
};

struct run_observer test_display_observer(struct test_display *display);
void test_display_clear(struct test_display *display);
int test_display_summary(struct cli *cli, const struct run *run, rocstrap_error **err);
