/* Prints the header and the quality counts of a profile, as text or JSON. */
#include "report/info_view.h"

#include <inttypes.h>
#include <time.h>

#include "analysis/profile_quality.h"
#include "base/json.h"
#include "report/table.h"

static const char *const header_names[HEADER_FIELD_COUNT] = {
	[HEADER_ARCH] = "arch",	      [HEADER_HOST] = "host",	  [HEADER_KERNEL] = "kernel",
	[HEADER_COMMAND] = "command", [HEADER_SOURCE] = "source",
};

static const struct stat_name {
	const char *key, *label;
	bool is_time;
} stat_names[RECORDING_STAT_COUNT] = {
	[RECORDING_STAT_LOST_RING_FULL] = { .key = "lost_ring_full", .label = "  ring full" },
	[RECORDING_STAT_LOST_STALLED] = { .key = "lost_stalled", .label = "  stalled" },
	[RECORDING_STAT_LOST_BACKLOG] = { .key = "lost_backlog", .label = "  backlog" },
	[RECORDING_STAT_LOST_HARDWARE] = { .key = "lost_hardware", .label = "  hardware" },
	[RECORDING_STAT_LOST_CORRUPT] = { .key = "lost_damaged", .label = "  corrupt" },
	[RECORDING_STAT_LOST_MAPPING_RECORDS] = { .key = "lost_mapping_records",
						  .label = "mapping records lost" },
	[RECORDING_STAT_THROTTLED_NS] = { .key = "throttled_ns",
					  .label = "throttled",
					  .is_time = true },
	[RECORDING_STAT_CPU_NS] = { .key = "cpu_ns", .label = "CPU time", .is_time = true },
	[RECORDING_STAT_UNSAMPLED_KERNEL_NS] = { .key = "unsampled_kernel_ns",
						 .label = "  not sampled: kernel",
						 .is_time = true },
	[RECORDING_STAT_UNSAMPLED_SHORT_NS] = { .key = "unsampled_short_ns",
						.label = "  not sampled: short threads",
						.is_time = true },
	[RECORDING_STAT_UNSAMPLED_MISSED_NS] = { .key = "unsampled_missed_ns",
						 .label = "  not sampled: missed",
						 .is_time = true },
	[RECORDING_STAT_UNSAMPLED_DETACHED_NS] = { .key = "unsampled_detached_ns",
						   .label = "  not sampled: detached",
						   .is_time = true },
	[RECORDING_STAT_UNSAMPLED_SKIPPED_NS] = { .key = "unsampled_skipped_ns",
						  .label = "  not sampled: skipped",
						  .is_time = true },
	[RECORDING_STAT_UNSAMPLED_OTHER_NS] = { .key = "unsampled_other_ns",
						.label = "  not sampled: other",
						.is_time = true },
	[RECORDING_STAT_UNSAMPLED_NOISE_NS] = { .key = "unsampled_noise_ns",
						.label = "  not sampled: within error",
						.is_time = true },
	[RECORDING_STAT_UNKNOWN_RECORDS] = { .key = "unknown_records", .label = "unknown records" },
	[RECORDING_STAT_UNKNOWN_FEATURES] = { .key = "unknown_features",
					      .label = "unknown features" },
	[RECORDING_STAT_ORPHAN_CALLCHAINS] = { .key = "orphan_chains", .label = "orphan chains" },
};

static struct profile_quality compute_quality_of_all_events(const struct profile *profile)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = { .event = ALL_EVENTS };

	stack_weights_add(&weights, profile);
	return profile_quality_compute(profile, &weights);
}

static void add_events(struct table *table, const struct profile *profile)
{
	AUTO_FREE struct sample_totals *totals = sample_totals_compute_by_event(profile);

	for (size_t id = 0; id < profile->events.count; id++) {
		const struct profile_event *event = &profile->events.items[id];
		uint64_t mean_period = totals[id].weight / MAX(totals[id].sample_count, 1);
		bool is_user_only = event->flags & PROFILE_EVENT_FLAG_USER_ONLY;

		table_add_cell(table, "event");
		table_add_cell(table, "%s: %" PRIu64 " samples, one every %" PRIu64 " %s%s%s",
			       event->name, totals[id].sample_count, event->period ?: mean_period,
			       event->flags & PROFILE_EVENT_FLAG_TIME ? "ns" : "events",
			       event->period ? "" : " on average",
			       is_user_only ? ", user space only" : "");
	}
}

static void print_header(FILE *out, const struct profile *profile)
{
	static const struct table_column columns[] = { { .style = TEXT_STYLE_DIM }, {} };
	struct table table = table_create(columns, ARRAY_SIZE(columns));
	time_t start_realtime_s = profile->start_realtime_ns / NS_PER_S;
	char date_text[64];

	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++) {
		if (*profile->header[field]) {
			table_add_cell(&table, "%s", header_names[field]);
			table_add_cell(&table, "%s", profile->header[field]);
		}
	}
	if (start_realtime_s && strftime(date_text, sizeof(date_text), "%F %T UTC",
					 gmtime_r(&start_realtime_s, &(struct tm){}))) {
		table_add_cell(&table, "started");
		table_add_cell(&table, "%s", date_text);
	}
	table_add_cell(&table, "duration");
	table_add_cell(&table, "%.3f s", (double)profile_get_duration_ns(profile) / NS_PER_S);
	add_events(&table, profile);
	table_finish(&table, out);
}

static void add_count(struct table *table, const char *prefix, const char *label, uint64_t count)
{
	table_add_cell(table, "%s%s", prefix, label);
	table_add_cell(table, "%" PRIu64, count);
}

static void add_recording_stats(struct table *table, const struct profile *profile)
{
	for (size_t id = 0; id < RECORDING_STAT_COUNT; id++)
		if (profile->stats[id] && !stat_names[id].is_time)
			add_count(table, "", stat_names[id].label, profile->stats[id]);
	for (size_t id = 0; id < RECORDING_STAT_COUNT; id++) {
		if (profile->stats[id] && stat_names[id].is_time) {
			table_add_cell(table, "%s", stat_names[id].label);
			table_add_cell(table, "%.3f s", (double)profile->stats[id] / NS_PER_S);
		}
	}
}

static void print_quality(FILE *out, const struct profile_quality *quality)
{
	static const struct table_column columns[] = { { .style = TEXT_STYLE_DIM },
						       { .align_right = true } };
	struct table table = table_create(columns, ARRAY_SIZE(columns));

	add_count(&table, "samples ", "stored", quality->stored_count);
	add_count(&table, "samples ", "lost", quality->lost_count);
	add_recording_stats(&table, quality->profile);
	for (size_t termination = 0; termination < STACK_TERMINATION_COUNT; termination++) {
		uint64_t sample_count = quality->sample_count_by_termination[termination];
		const char *prefix = stack_termination_is_truncated(termination)
					     ? "stacks truncated: "
					     : "stacks ";

		if (sample_count || termination == STACK_TERMINATION_ROOT)
			add_count(&table, prefix, stack_termination_get_label(termination),
				  sample_count);
	}
	add_count(&table, "", "frames", quality->frame_count);
	for (size_t failure = 0; failure < SYMBOLIZATION_FAILURE_COUNT; failure++) {
		if (quality->failed_frame_count[failure])
			add_count(&table, "  ", symbolization_failure_get_label(failure),
				  quality->failed_frame_count[failure]);
	}
	table_finish(&table, out);
}

void info_print(FILE *out, const struct profile *profile)
{
	struct profile_quality quality = compute_quality_of_all_events(profile);
	AUTO_FREE char *summary = quality_summary_format(&quality);

	print_header(out, profile);
	fputc('\n', out);
	print_quality(out, &quality);
	fprintf(out, "\n%s", summary);
}

static void write_json_events(struct json_writer *json, const struct profile *profile)
{
	AUTO_FREE struct sample_totals *totals = sample_totals_compute_by_event(profile);

	json_begin_array(json, "events");
	for (size_t id = 0; id < profile->events.count; id++) {
		json_begin_object(json, nullptr);
		json_write_string(json, "name", profile->events.items[id].name);
		json_write_u64(json, "samples", totals[id].sample_count);
		json_write_u64(json, "period_sum", totals[id].weight);
		json_write_u64(json, "period", profile->events.items[id].period);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_json_binaries(struct json_writer *json, const struct profile *profile)
{
	json_begin_array(json, "binaries");
	vec_foreach(image, &profile->images) {
		if (image->kind != IMAGE_ELF)
			continue;

		AUTO_FREE char *content_id = content_id_format(&image->content_id);
		char build_id[BUILD_ID_TEXT_SIZE];

		json_begin_object(json, nullptr);
		json_write_string(json, "path", image->path);
		json_write_string(json, "build_id", build_id_format(&image->build_id, build_id));
		json_write_string(json, "content_id", content_id);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_json_stacks(struct json_writer *json, const struct profile_quality *quality)
{
	json_begin_object(json, "stacks");
	json_write_u64(json, "complete",
		       quality->sample_count_by_termination[STACK_TERMINATION_ROOT]);
	json_write_u64(json, "unverified",
		       quality->sample_count_by_termination[STACK_TERMINATION_UNVERIFIED]);

	json_begin_object(json, "truncated");
	for (size_t termination = 0; termination < STACK_TERMINATION_COUNT; termination++) {
		if (stack_termination_is_truncated(termination) &&
		    quality->sample_count_by_termination[termination])
			json_write_u64(json, stack_termination_get_key(termination),
				       quality->sample_count_by_termination[termination]);
	}
	json_end_object(json);
	json_end_object(json);
}

void info_print_json(FILE *out, const struct profile *profile)
{
	struct profile_quality quality = compute_quality_of_all_events(profile);
	struct json_writer json = json_begin_document(out, JSON_STYLE_PRETTY);

	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++)
		json_write_string(&json, header_names[field], profile->header[field]);
	json_write_u64(&json, "start_date_ns", profile->start_realtime_ns);
	json_write_u64(&json, "duration_ns", profile_get_duration_ns(profile));
	json_write_u64(&json, "samples", quality.stored_count);
	json_write_u64(&json, "lost", quality.lost_count);
	write_json_events(&json, profile);
	write_json_binaries(&json, profile);
	write_json_stacks(&json, &quality);
	json_write_u64(&json, "frames", quality.frame_count);
	json_write_u64(&json, "invalid_frames",
		       quality.failed_frame_count[SYMBOLIZATION_FAILURE_INVALID]);

	json_begin_object(&json, "frame_faults");
	for (size_t failure = 0; failure < SYMBOLIZATION_FAILURE_COUNT; failure++)
		json_write_u64(&json, symbolization_failure_get_key(failure),
			       quality.failed_frame_count[failure]);
	json_end_object(&json);

	json_begin_object(&json, "counters");
	for (size_t id = 0; id < RECORDING_STAT_COUNT; id++)
		json_write_u64(&json, stat_names[id].key, profile->stats[id]);
	json_end_object(&json);
	json_end_document(&json);
}
