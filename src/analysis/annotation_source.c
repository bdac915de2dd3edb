/* Lists the sampled lines of a function and of the calls inlined into it, with context lines. */
#include "analysis/annotator.h"

constexpr uint64_t CONTEXT_LINE_COUNT = 5;

struct sampled_line {
	uint32_t file, line;
	struct annotation_totals totals;
};

struct sampled_lines {
	VEC(struct sampled_line) entries;
	/* Maps a file and a line to the index in `entries`. */
	struct map index_by_line;
};

static struct annotation_totals *intern_line(struct sampled_lines *lines,
					     const struct source_frame *frame)
{
	uint64_t key = bits_pack_u32_pair(frame->file, frame->line);
	uint32_t index = map_get_id(&lines->index_by_line, key);

	if (index == NO_ID) {
		index = lines->entries.count;
		vec_push(&lines->entries,
			 (struct sampled_line){ .file = frame->file, .line = frame->line });
		map_put_id(&lines->index_by_line, key, index);
	}
	return &lines->entries.items[index].totals;
}

/* Self samples go to the innermost line. The call sites of inlined calls get only the total. */
static void sum_lines(const struct listing *listing, struct sampled_lines *lines)
{
	vec_foreach(hit, &listing->hits) {
		size_t frame_count;
		const struct source_frame *frames = profile_symbols_get_frames(
			listing->annotator->profile->symbols, hit->location, &frame_count);

		for (size_t depth = hit->inline_depth + 1; depth--;) {
			if (!frames[depth].file || !frames[depth].line)
				continue;

			struct annotation_totals *totals = intern_line(lines, &frames[depth]);
			inclusive_totals_add(&totals->inclusive, hit->subtree);
			if (depth == 0)
				sample_totals_add(&totals->self, hit->self);
		}
	}
}

static void add_context_lines(struct listing *listing, const char *path, uint64_t first_line,
			      uint64_t last_line)
{
	for (uint64_t line = first_line; line <= last_line; line++)
		listing_add_line(listing, (struct annotation_row){ .kind = ANNOTATION_SOURCE,
								   .file = path,
								   .line = line });
}

/* Lists one file. The values of `order` are the indexes in `lines` of its lines, sorted by line. */
static void add_file(struct listing *listing, const struct sampled_line *lines,
		     const struct u64_pair *order, size_t sampled_count)
{
	struct annotator *annotator = listing->annotator;
	const char *path =
		string_table_get(&annotator->profile->symbols->strings, lines[order->value].file);
	uint64_t line_count = source_files_get(&annotator->sources, path)->lines.count;
	uint64_t last_listed_line = 0;

	listing_add_row(listing, (struct annotation_row){
					 .kind = ANNOTATION_HEADING, .file = path, .text = path });
	for (size_t index = 0; index < sampled_count; index++) {
		const struct sampled_line *sampled = &lines[order[index].value];
		uint64_t line = sampled->line;
		uint64_t next_line =
			index + 1 < sampled_count ? lines[order[index + 1].value].line : UINT64_MAX;
		uint64_t first_line =
			MAX(last_listed_line + 1, saturating_sub(line, CONTEXT_LINE_COUNT));
		uint64_t last_line = MIN(MIN(line + CONTEXT_LINE_COUNT, next_line - 1), line_count);
		struct annotation_row row = {
			.kind = ANNOTATION_SOURCE,
			.self = sampled->totals.self,
			.total = sampled->totals.inclusive.total,
			.file = path,
			.line = sampled->line,
		};

		if (line_count && last_listed_line && first_line > last_listed_line + 1)
			listing_add_row(listing, (struct annotation_row){ .kind = ANNOTATION_GAP,
									  .text = "..." });
		add_context_lines(listing, path, first_line, MIN(line - 1, line_count));
		listing_add_line(listing, row);
		add_context_lines(listing, path, line + 1, last_line);
		last_listed_line = MAX(line, last_line);
	}
}

bool listing_add_source(struct listing *listing)
{
	struct sampled_lines lines = {};
	AUTO_VEC(u64_pair_vec) order = {};

	sum_lines(listing, &lines);
	map_free(&lines.index_by_line);
	vec_foreach(line, &lines.entries) {
		/* The first entry is in the function's own file, which must be listed first. */
		uint64_t file_rank = line->file == lines.entries.items[0].file ? 0 : line->file;

		vec_push(&order, (struct u64_pair){ file_rank << 32 | line->line, order.count });
	}
	u64_pairs_sort(order.items, order.count);
	for (size_t start = 0, end = 0; start < order.count; start = end) {
		while (end < order.count &&
		       order.items[end].key >> 32 == order.items[start].key >> 32)
			end++;
		add_file(listing, lines.entries.items, &order.items[start], end - start);
	}
	vec_free(&lines.entries);
	return order.count > 0;
}
