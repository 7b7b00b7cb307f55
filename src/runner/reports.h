/* The four reports. Each is streamed from the journals, so its size is no matter of memory. */
#pragma once

#include "runner/run.h"

#include <jansson.h>
#include <stdio.h>

int reports_write(const struct run *run, rocstrap_error **err);
void reports_remove(const struct run *run);
/* report.json without its tests. */
json_t *reports_summary(const struct run *run);

int report_json(const struct run *run, FILE *file, rocstrap_error **err);
int report_html(const struct run *run, FILE *file, rocstrap_error **err);
int report_junit(const struct run *run, FILE *file, rocstrap_error **err);
int report_csv(const struct run *run, FILE *file, rocstrap_error **err);
