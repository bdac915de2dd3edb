/* Converts the sampling options to the recorder's options. */
#include "cmd/sampling_options.h"

#include "base/string.h"

static enum call_graph_mode parse_call_graph(const struct command *command, const char *text)
{
	static const char *const names[] = {
		[CALL_GRAPH_AUTO] = "auto", [CALL_GRAPH_DWARF] = "dwarf",
		[CALL_GRAPH_FP] = "fp",	    [CALL_GRAPH_FP_DEFER] = "fp,defer",
		[CALL_GRAPH_NONE] = "none",
	};

	/*
	 * perf's dwarf,SIZE sets the size of the stack copy, which sonde determines automatically.
	 */
	if (string_starts_with(text, "dwarf,"))
		return CALL_GRAPH_DWARF;
	for (size_t mode = 0; mode < ARRAY_SIZE(names); mode++)
		if (strcmp(text, names[mode]) == 0)
			return mode;
	exit_with_usage_error(
		command, "--call-graph takes auto, dwarf, fp, fp,defer or none, not '%s'", text);
}

struct record_options sampling_options_to_record_options(const struct command *command,
							 struct sampling_options *options,
							 char **operands)
{
	uint64_t page_size = getpagesize();
	struct record_options result = {
		.command = operands,
		.no_runtime_setup = options->no_runtime_setup,
		.target = target_options_parse(command, &options->target, operands),
		.sampling = {
			.frequency_hz = options->frequency_hz,
			.period = options->period,
			.call_graph = parse_call_graph(command, options->call_graph),
			.no_bpf = options->no_bpf,
			.off_cpu = options->off_cpu,
			.ring_size = options->ring_size_bytes ? MAX(options->ring_size_bytes, page_size) : 0,
		},
	};

	vec_foreach(event_list, &options->events) {
		struct error *error = event_specs_parse(*event_list, &result.events);

		if (error)
			exit_with_usage_error(command, "%s", error->message);
	}
	if (options->off_cpu && result.events.count &&
	    (result.events.count > 1 || !event_attr_is_clock(result.events.items->attr.type,
							     result.events.items->attr.config)))
		exit_with_usage_error(
			command,
			"--off-cpu measures time, so the only event that it supports is cpu-clock");
	vec_free(&options->events);
	return result;
}
