/* Formats the ledger: each significant defect of a profile, with its cause and its remedy. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "analysis/profile_quality.h"

/* The affected fraction from which a defect is reported, and from which it may mislead. */
constexpr double WARNING_THRESHOLD = 0.01;
constexpr double MISLEADING_THRESHOLD = 0.03;

constexpr char REMEDY_PRIVILEGES[] = "record as root, or with CAP_BPF and CAP_PERFMON";
constexpr char REMEDY_BPF[] =
	"record as root, or with CAP_BPF and CAP_PERFMON, and without --no-bpf";
constexpr char REMEDY_LOWER_FREQUENCY[] = "lower the sampling frequency with -F";
constexpr char REMEDY_LARGER_BUFFERS[] = "enlarge the ring buffers with -m";
constexpr char REMEDY_SCHEDULING[] =
	"do not suspend sonde, and run it as root or in a different session from the workload";
constexpr char REMEDY_STABLE_BINARIES[] =
	"keep the binaries readable and unchanged while recording";

struct diagnostic {
	const char *cause;
	/* This is nullptr if there is no remedy. */
	const char *remedy;
};

static const struct diagnostic loss_diagnostics[] = {
	[RECORDING_STAT_LOST_RING_FULL] = { "a ring buffer was full",
					    "enlarge the ring buffers with -m, or lower the "
					    "frequency with -F" },
	[RECORDING_STAT_LOST_STALLED] = { "sonde was stopped or was not scheduled",
					  REMEDY_SCHEDULING },
	[RECORDING_STAT_LOST_BACKLOG] = { "sonde's processing backlog was full",
					  REMEDY_LOWER_FREQUENCY },
	[RECORDING_STAT_LOST_HARDWARE] = { "the PMU dropped them", REMEDY_LOWER_FREQUENCY },
	[RECORDING_STAT_LOST_CORRUPT] = { "their records were corrupt", "record again" },
};

static const struct diagnostic truncation_diagnostics[STACK_TERMINATION_COUNT] = {
	[STACK_TERMINATION_COPY_TOO_SMALL] = { "the stack was larger than the stack copy",
					       REMEDY_PRIVILEGES },
	[STACK_TERMINATION_PAGE_UNREADABLE] = { "a stack page was not resident", nullptr },
	[STACK_TERMINATION_NO_RULE] = { "some code has neither unwind tables nor frame pointers",
					"build that code with -fasynchronous-unwind-tables" },
	[STACK_TERMINATION_BAD_FRAME] = { "the unwind rules produced an invalid frame",
					  "build that code with -fno-omit-frame-pointer" },
	[STACK_TERMINATION_BINARY_MISSING] = { "a binary's unwind tables could not be read",
					       REMEDY_STABLE_BINARIES },
	[STACK_TERMINATION_DEPTH_LIMIT] = { "the stack exceeded the depth limit", nullptr },
	[STACK_TERMINATION_DEFERRED_MISSING] = { "the deferred user callchain never arrived",
						 REMEDY_LARGER_BUFFERS },
	[STACK_TERMINATION_NO_USER_STACK] = { "the kernel reported no user frames, as during exec "
					      "and exit",
					      nullptr },
	[STACK_TERMINATION_WAIT_NOT_SEEN] = { "the thread woke before its stack was read, or sonde "
					      "had no permission to read the thread's memory",
					      REMEDY_PRIVILEGES },
	[STACK_TERMINATION_MAPPINGS_LOST] = { "sonde fell behind and mmap records were lost",
					      REMEDY_SCHEDULING },
	[STACK_TERMINATION_OVERLOAD] = { "a full stack copy would have slowed the program or "
					 "overloaded sonde",
					 REMEDY_LOWER_FREQUENCY },
};

/* Each cause continues the sentence "N% of frames" or "N% of samples". */
static const struct diagnostic symbolization_diagnostics[SYMBOLIZATION_FAILURE_COUNT] = {
	[SYMBOLIZATION_FAILURE_INVALID] = { "have an invalid return address; the adjacent frames "
					    "are valid",
					    nullptr },
	[SYMBOLIZATION_FAILURE_UNMAPPED] = { "are at addresses in no known mapping",
					     REMEDY_LARGER_BUFFERS },
	[SYMBOLIZATION_FAILURE_NO_FUNCTION] = { "are in a binary but in no function, so they are "
						"shown by address",
						"install the binary's debug symbols" },
	[SYMBOLIZATION_FAILURE_BINARY_MISSING] = { "are in a binary that could not be read",
						   REMEDY_STABLE_BINARIES },
	[SYMBOLIZATION_FAILURE_BINARY_CHANGED] = { "are in a binary that has changed since it ran",
						   REMEDY_STABLE_BINARIES },
	[SYMBOLIZATION_FAILURE_NO_KERNEL_SYMBOLS] = { "are in the kernel, whose symbols could not "
						      "be read",
						      "record as root" },
	[SYMBOLIZATION_FAILURE_NO_JIT_SYMBOLS] = { "are in JIT code that has no symbols",
						   "make the runtime write a perf map, as it does "
						   "when sonde starts it" },
	[SYMBOLIZATION_FAILURE_AMBIGUOUS_JIT_SYMBOL] = { "are at JIT addresses that were reused at "
							 "an "
							 "unknown time, so their names are "
							 "ambiguous",
							 "make the runtime write a jitdump file "
							 "and flush each entry; perf also needs -k "
							 "mono" },
};

struct summary_writer {
	FILE *out;
	/* The largest fraction that any one kind of defect affects. */
	double max_fraction;
};

static double compute_fraction(uint64_t count, uint64_t total)
{
	return total ? fmin((double)count / total, 1) : 0;
}

static void write_diagnostic(struct summary_writer *writer, double fraction, const char *subject,
			     struct diagnostic diagnostic)
{
	if (fraction < WARNING_THRESHOLD)
		return;
	writer->max_fraction = fmax(writer->max_fraction, fraction);
	fprintf(writer->out, "  %.1f%% of %s %s.\n", 100 * fraction, subject, diagnostic.cause);
	if (diagnostic.remedy)
		fprintf(writer->out, "    Fix: %s.\n", diagnostic.remedy);
}

/*
 * Writes each cause of `defect` whose entry in `counts` reaches WARNING_THRESHOLD of `total`. If
 * only their sum does, writes the sum with the largest cause, so that several small causes are
 * never reported as clean.
 */
static void write_causes(struct summary_writer *writer, const char *defect, const uint64_t *counts,
			 const struct diagnostic *diagnostics, size_t cause_count, uint64_t total)
{
	AUTO_FREE char *single_subject = xasprintf("%s:", defect);
	AUTO_FREE char *combined_subject = xasprintf("%s, most often because", defect);
	uint64_t sum = 0;
	size_t largest_cause = 0;

	for (size_t cause = 0; cause < cause_count; cause++) {
		write_diagnostic(writer, compute_fraction(counts[cause], total), single_subject,
				 diagnostics[cause]);
		sum += counts[cause];
		if (counts[cause] > counts[largest_cause])
			largest_cause = cause;
	}

	double combined_fraction = compute_fraction(sum, total);
	if (compute_fraction(counts[largest_cause], total) < WARNING_THRESHOLD)
		write_diagnostic(writer, combined_fraction, combined_subject,
				 diagnostics[largest_cause]);
	writer->max_fraction = fmax(writer->max_fraction, combined_fraction);
}

static void write_unsampled_time(struct summary_writer *writer, const struct profile *profile)
{
	static const struct diagnostic throttling = { "the kernel throttled sampling",
						      REMEDY_LOWER_FREQUENCY };
	bool is_user_only = profile->events.count &&
			    profile->events.items->flags & PROFILE_EVENT_FLAG_USER_ONLY;
	const struct diagnostic diagnostics[RECORDING_STAT_COUNT] = {
		[RECORDING_STAT_UNSAMPLED_KERNEL_NS] = { "it was spent in the kernel, which was "
							 "not sampled",
							 REMEDY_PRIVILEGES },
		[RECORDING_STAT_UNSAMPLED_SHORT_NS] = { "threads exited between samples",
							is_user_only
								? "record as root, or raise the "
								  "sampling frequency with -F"
								: "raise the sampling frequency "
								  "with -F" },
		[RECORDING_STAT_UNSAMPLED_MISSED_NS] = { "sampling interrupts were delayed, as at "
							 "high frequencies or in a busy virtual "
							 "machine",
							 REMEDY_LOWER_FREQUENCY },
		[RECORDING_STAT_UNSAMPLED_DETACHED_NS] = { "the kernel detached the events when a "
							   "setuid or execute-only program started",
							   REMEDY_BPF },
		[RECORDING_STAT_UNSAMPLED_SKIPPED_NS] = { "the kernel skipped samples during other "
							  "BPF work, or sampling interrupts were "
							  "delayed",
							  "record with --no-bpf, or lower the "
							  "sampling frequency with -F" },
		[RECORDING_STAT_UNSAMPLED_OTHER_NS] = { "no event was attached, as during exits, "
							"context switches and short setuid "
							"programs",
							REMEDY_BPF },
	};
	uint64_t unsampled_ns[RECORDING_STAT_COUNT] = {};
	const uint64_t *stats = profile->stats;
	uint64_t busy_ns = stats[RECORDING_STAT_CPU_NS] ?: profile_get_duration_ns(profile);

	write_diagnostic(writer, compute_fraction(stats[RECORDING_STAT_THROTTLED_NS], busy_ns),
			 "the time,", throttling);

	/* Throttling has its own line, but it also shows as one of the last two of these causes. */
	for (size_t stat = 0; stat < RECORDING_STAT_COUNT; stat++) {
		bool includes_throttling = stat == RECORDING_STAT_UNSAMPLED_SKIPPED_NS ||
					   stat == RECORDING_STAT_UNSAMPLED_OTHER_NS;

		if (diagnostics[stat].cause)
			unsampled_ns[stat] = saturating_sub(
				stats[stat],
				includes_throttling ? stats[RECORDING_STAT_THROTTLED_NS] : 0);
	}
	write_causes(writer, "CPU time has no samples", unsampled_ns, diagnostics,
		     RECORDING_STAT_COUNT, stats[RECORDING_STAT_CPU_NS]);
}

/*
 * Leaves are counted separately because, with deep stacks, an unsymbolized leaf in every sample is
 * still a small fraction of all frames.
 */
static void write_symbolization_failures(struct summary_writer *writer,
					 const struct profile_quality *quality)
{
	for (size_t failure = 0; failure < SYMBOLIZATION_FAILURE_COUNT; failure++) {
		double frame_fraction = compute_fraction(quality->failed_frame_count[failure],
							 quality->frame_count);
		double leaf_fraction = compute_fraction(quality->failed_leaf_count[failure],
							quality->stored_count);
		const char *subject = leaf_fraction >= frame_fraction ? "samples" : "frames";

		write_diagnostic(writer, fmax(frame_fraction, leaf_fraction), subject,
				 symbolization_diagnostics[failure]);
	}
}

static char *format_clean_summary(const struct profile_quality *quality)
{
	uint64_t complete_count = quality->sample_count_by_termination[STACK_TERMINATION_ROOT];
	uint64_t unverified_count =
		quality->sample_count_by_termination[STACK_TERMINATION_UNVERIFIED];
	double fraction =
		compute_fraction(complete_count + unverified_count, quality->stored_count);

	/* The percentage is rounded down, so that 100% means every stack. */
	return xasprintf("Ledger: clean. %" PRIu64 " lost, %.1f%% of stacks %s.\n",
			 quality->lost_count, floor(1000 * fraction) / 10,
			 unverified_count ? "complete or unverified" : "complete");
}

/* Returns the level, and stores the diagnostics in `*text_ret`, which the caller frees. */
static enum quality_level evaluate_quality(const struct profile_quality *quality, char **text_ret)
{
	uint64_t truncated_counts[STACK_TERMINATION_COUNT] = {};
	size_t text_size;
	struct summary_writer writer = { .out = check_allocation(
						 open_memstream(text_ret, &text_size)) };

	for (size_t termination = 0; termination < STACK_TERMINATION_COUNT; termination++) {
		if (stack_termination_is_truncated(termination))
			truncated_counts[termination] =
				quality->sample_count_by_termination[termination];
	}
	write_causes(&writer, "samples were lost", quality->profile->stats, loss_diagnostics,
		     ARRAY_SIZE(loss_diagnostics), quality->total_sample_count);
	write_unsampled_time(&writer, quality->profile);
	write_causes(&writer, "stacks are truncated", truncated_counts, truncation_diagnostics,
		     STACK_TERMINATION_COUNT, quality->stored_count);
	write_symbolization_failures(&writer, quality);
	fclose(writer.out);

	if (!quality->stored_count)
		return QUALITY_LEVEL_NO_SAMPLES;
	if (writer.max_fraction < WARNING_THRESHOLD)
		return QUALITY_LEVEL_CLEAN;
	if (writer.max_fraction < MISLEADING_THRESHOLD)
		return QUALITY_LEVEL_MINOR_LOSS;
	return QUALITY_LEVEL_MISLEADING;
}

enum quality_level profile_quality_get_level(const struct profile_quality *quality)
{
	AUTO_FREE char *diagnostics = nullptr;

	return evaluate_quality(quality, &diagnostics);
}

char *quality_summary_format(const struct profile_quality *quality)
{
	static const char *const headlines[] = {
		[QUALITY_LEVEL_MINOR_LOSS] = "minor data loss",
		[QUALITY_LEVEL_MISLEADING] = "this profile may mislead",
		[QUALITY_LEVEL_NO_SAMPLES] = "there are no samples",
	};
	AUTO_FREE char *diagnostics = nullptr;
	enum quality_level level = evaluate_quality(quality, &diagnostics);

	if (level == QUALITY_LEVEL_CLEAN)
		return format_clean_summary(quality);
	return xasprintf("Ledger: %s.\n%s", headlines[level], diagnostics);
}
