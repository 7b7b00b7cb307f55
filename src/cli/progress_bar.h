#pragma once

#include "cli/cli.h"

struct progress_bar {
	struct cli *cli;
	double last_time, speed;
	uint64_t last_done;
	bool drawn;
};

/* `user` is the bar. Draws only on a terminal. */
void progress_bar_update(void *user, uint64_t done, uint64_t total);
void progress_bar_clear(struct progress_bar *bar);
