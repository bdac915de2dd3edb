/* Prints the summary at the end of `sonde record`. */
#include "report/summary.h"

#include <inttypes.h>

#include "analysis/top_functions.h"
#include "base/string.h"
#include "profile_file/reader.h"
#include "report/group_view.h"
#include "report/heading.h"

void summary_add_samples(struct summary *summary, const struct profile *profile)
{
	/* The off-CPU events follow their clock event, whose weights include them. */
	if (!summary->weights_by_event.count) {
		for (uint32_t event = 0; event < profile->events.count;
		     event += 1 + profile_count_off_cpu_events(profile, event))
			vec_push(&summary->weights_by_event,
				 (struct stack_weights){ .event = event });
	}
	vec_foreach(weights, &summary->weights_by_event)
		stack_weights_add(weights, profile);
}

void summary_free(struct summary *summary)
{
	vec_foreach(weights, &summary->weights_by_event)
		stack_weights_free(weights);
	vec_free(&summary->weights_by_event);
}

static void print_events(FILE *out, const struct summary *summary, const struct profile *profile)
{
	/* The style decides which symbols form one function, so it must be that of `report`. */
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_NORMAL);

	vec_foreach(weights, &summary->weights_by_event) {
		if (!weights->total.sample_count)
			continue;

		struct group_source source = { .profile = profile,
					       .weights = weights,
					       .symbols = &symbols };
		AUTO_GROUP_TABLE group_table rows = top_functions_find(&source);

		if (summary->weights_by_event.count > 1) {
			fputc('\n', out);
			heading_print_event(out, profile, weights);
		}
		heading_print_quality_summary(out, profile, weights);
		group_view_print_functions(out, &source, rows.items, rows.count);
	}
}

void summary_print(FILE *out, const struct summary *summary, const struct profile *profile,
		   const char *path, uint64_t file_size_bytes)
{
	AUTO_FREE char *printable_path = string_make_printable(path);
	const char *quote = strpbrk(printable_path, " \"$&()*;<>?[]`|") ? "'" : "";
	uint64_t sample_count = 0;

	vec_foreach(weights, &summary->weights_by_event)
		sample_count += weights->total.sample_count;
	fprintf(out, "sonde: %" PRIu64 " samples in %s (%.1f KiB)\n", sample_count, printable_path,
		(double)file_size_bytes / KIB);
	if (!sample_count) {
		heading_print_quality_summary(out, profile, &(struct stack_weights){});
		return;
	}
	print_events(out, summary, profile);
	if (strcmp(path, DEFAULT_PROFILE_PATH) == 0)
		fputs("\nNext: sonde report\n", out);
	else
		fprintf(out, "\nNext: sonde report -i %s%s%s\n", quote, printable_path, quote);
}
