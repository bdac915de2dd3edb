/* Prints the records of a perf.data file in file order. */
#pragma once

#include <stdio.h>

#include "perf_data/file.h"

struct dump;

/*
 * Creates a dump that prints to `out`. The perf.data reader fills `header`, which must outlive the
 * dump.
 */
struct dump *dump_create(FILE *out, const struct perf_data_header *header);
void dump_destroy(struct dump *dump);

struct perf_data_handler dump_get_handler(struct dump *dump);
/* Prints the file header, the events and the record count of each type. */
void dump_print_summary(const struct dump *dump);
