/* The sampling options that `record` and `top` share. */
#pragma once

#include <unistd.h>

#include "cmd/target_options.h"
#include "record/recorder.h"

struct sampling_options {
	struct target_options target;
	string_ref_vec events;
	uint64_t frequency_hz, period;
	uint64_t ring_size_bytes; /* 0 selects the size automatically */
	const char *call_graph;
	bool no_bpf, no_runtime_setup, off_cpu, ignored;
};

#define SAMPLING_DEFAULTS { .frequency_hz = 1000, .call_graph = "auto" }

// clang-format off
#define SAMPLING_OPTIONS(options) \
	TARGET_OPTIONS(&(options)->target), \
	OPTION_FLAG("off-cpu", 0, "Also record where threads block or wait for a CPU", &(options)->off_cpu), \
	OPTION_LIST("event", 'e', "EVENT", "The events to sample, separated by commas (default: cycles, else cpu-clock)", &(options)->events), \
	OPTION_NUMBER("freq", 'F', "HZ", "The nominal sampling frequency (default: 1000)", &(options)->frequency_hz, .min = 1, .max = 1000000), \
	OPTION_NUMBER("count", 'c', "N", "Take a sample every N events instead", &(options)->period, .min = 1, .max = INT64_MAX), \
	OPTION_STRING("call-graph", 0, "MODE", "auto (the default), dwarf, fp, fp,defer or none", &(options)->call_graph), \
	OPTION_FLAG("stacks", 'g', "No effect: stacks are always recorded", &(options)->ignored), \
	OPTION_FLAG("no-bpf", 0, "Copy stacks with perf events even if BPF is available", &(options)->no_bpf), \
	OPTION_FLAG("no-runtime-setup", 0, "Do not enable perf maps in node, a JVM, .NET or Python", &(options)->no_runtime_setup), \
	OPTION_SIZE("mmap-pages", 'm', "SIZE", "The size of each CPU's ring buffer: pages, or bytes with K, M or G", \
	  &(options)->ring_size_bytes, .min = 1, .max = 256 * MIB, .default_unit = getpagesize())
// clang-format on

/*
 * Validates and converts `options`, and frees its lists. Exits with EXIT_USAGE if they are invalid.
 */
struct record_options sampling_options_to_record_options(const struct command *command,
							 struct sampling_options *options,
							 char **operands);
