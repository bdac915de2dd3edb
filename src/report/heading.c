/* Prints the lines that precede a report. */
#include "report/heading.h"

#include <inttypes.h>

#include "analysis/profile_quality.h"
#include "base/string.h"

void heading_print_quality_summary(FILE *out, const struct profile *profile,
				   const struct stack_weights *weights)
{
	struct profile_quality quality = profile_quality_compute(profile, weights);
	AUTO_FREE char *summary = quality_summary_format(&quality);

	fputs(summary, out);
}

void heading_print_event(FILE *out, const struct profile *profile,
			 const struct stack_weights *weights)
{
	const struct profile_event *event = &profile->events.items[weights->event];
	AUTO_FREE char *name = string_make_printable(event->name);
	AUTO_FREE char *command = string_make_printable(profile->header[HEADER_COMMAND]);
	uint64_t filtered_count = stack_weights_sum_filtered(weights, profile).sample_count;

	fprintf(out, "%" PRIu64 " samples of %s", weights->total.sample_count, name);
	if (weights->off_cpu_event_count)
		fputs(", on and off the CPU", out);
	if (event->flags & PROFILE_EVENT_FLAG_TIME)
		fprintf(out, " (%.3f s)", (double)weights->total.weight / NS_PER_S);
	if (filtered_count)
		fprintf(out, ", filtered from %" PRIu64,
			weights->total.sample_count + filtered_count);
	fprintf(out, "%s%s\n", *command ? ": " : "", command);
}
