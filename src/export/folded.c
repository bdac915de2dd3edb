/* Writes folded stacks: one line of the form "comm;root;...;leaf COUNT" for each distinct stack. */
#include <inttypes.h>

#include "analysis/call_tree.h"
#include "analysis/display_symbols.h"
#include "base/map.h"
#include "base/string.h"
#include "base/text_lines.h"
#include "export/exporter.h"
#include "profile/folded_label.h"
#include "profile/limits.h"

constexpr size_t MAX_LINE_BYTES = 256 * MIB;

/* One output line: the samples of one comm at one node of the call tree. */
struct folded_line {
	uint32_t node, comm;
	uint32_t next; /* the next line of the same node, or 0 */
	struct sample_totals totals;
};

struct folded_writer {
	const struct export_request *request;
	/* The text of frames and comms. A symbol in `tree` is a label's id minus one. */
	struct string_table labels;
	/* For each kind of image, maps the address of a symbol's name to its label. */
	struct map label_by_name[IMAGE_KIND_COUNT];
	size_t max_name_length;
	/* Every stack ends in a number, which a reader would take for a second count. */
	bool escapes_last_space;
	struct call_tree tree;
	VEC(struct folded_line) lines; /* index 0 is unused */
	uint32_t *first_line_by_node;
};

static uint32_t intern_label(struct folded_writer *writer, const char *name, const char *suffix)
{
	AUTO_FREE char *escaped = folded_label_escape(*name ? name : "[unknown]", *suffix);
	AUTO_FREE char *label = xasprintf("%s%s", escaped, suffix);

	writer->max_name_length = MAX(writer->max_name_length, strlen(escaped));
	return string_table_intern(&writer->labels, label);
}

static uint32_t intern_frame_label(struct folded_writer *writer, const char *name,
				   enum image_kind kind)
{
	static const char *const suffixes[IMAGE_KIND_COUNT] = { [IMAGE_KERNEL] = "_[k]",
								[IMAGE_JIT] = "_[j]" };
	uint32_t label = map_get(&writer->label_by_name[kind], (uintptr_t)name);

	if (!label) {
		label = intern_label(writer, name, suffixes[kind] ?: "");
		map_put(&writer->label_by_name[kind], (uintptr_t)name, label);
	}
	return label;
}

/* Builds the tree by label, because symbols in different images may have the same name. */
static void build_tree(struct folded_writer *writer)
{
	const struct profile *profile = writer->request->profile;
	AUTO_DISPLAY_SYMBOL_TABLE struct display_symbol_table symbols =
		display_symbol_table_create(profile, DEMANGLE_SHORT);
	AUTO_FREE uint32_t *label_by_symbol =
		xcalloc(symbols.entries.count, sizeof(*label_by_symbol));

	vec_foreach(symbol, &symbols.entries) {
		enum image_kind kind = profile->images.items[symbol->image].kind;

		label_by_symbol[symbol - symbols.entries.items] =
			intern_frame_label(writer, symbol->name, kind) - 1;
	}
	vec_foreach(symbol, &symbols.symbol_by_function)
		*symbol = label_by_symbol[*symbol];
	writer->tree = call_tree_create(profile, writer->request->weights,
					symbols.symbol_by_function.items);
	for (uint32_t root = 0; root < STACK_ROOT_COUNT; root++) {
		if (symbols.symbol_by_root[root] != NO_ID)
			writer->tree.nodes.items[root].symbol =
				label_by_symbol[symbols.symbol_by_root[root]];
	}
}

static bool is_same_line(const void *owner, uint32_t line_id, const void *key)
{
	const struct folded_line *line = &((const struct folded_writer *)owner)
						  ->lines.items[line_id],
				 *other = key;

	return line->node == other->node && line->comm == other->comm;
}

static struct folded_line *find_or_create_line(struct folded_writer *writer,
					       struct intern_index *index, uint32_t node,
					       uint32_t comm)
{
	struct folded_line line = { .node = node,
				    .comm = comm,
				    .next = writer->first_line_by_node[node] };

	if (line.next && writer->lines.items[line.next].comm == comm)
		return &writer->lines.items[line.next];

	uint32_t line_id =
		intern_index_find_or_insert(index, hash_from_u64(bits_pack_u32_pair(node, comm)),
					    is_same_line, writer, &line, writer->lines.count);
	if (line_id == writer->lines.count) {
		vec_push(&writer->lines, line);
		writer->first_line_by_node[node] = line_id;
	}
	return &writer->lines.items[line_id];
}

static void aggregate_samples(struct folded_writer *writer)
{
	const struct profile *profile = writer->request->profile;
	const struct sample_table *samples = &profile->samples;
	AUTO(intern_index_free) struct intern_index index = {};
	AUTO_FREE uint32_t *comm_by_thread =
		xcalloc(profile->threads.count, sizeof(*comm_by_thread));

	for (size_t thread = 0; thread < profile->threads.count; thread++)
		comm_by_thread[thread] =
			intern_label(writer, profile->threads.items[thread].comm, "");
	writer->first_line_by_node =
		xcalloc(writer->tree.nodes.count, sizeof(*writer->first_line_by_node));
	vec_push(&writer->lines, (struct folded_line){});
	for (size_t row = 0; row < samples->row_count; row++) {
		struct sample_totals totals =
			stack_weights_get_row_totals(writer->request->weights, samples, row);

		if (!totals.sample_count)
			continue;

		uint32_t node = writer->tree.node_by_stack[samples->stack[row]];
		sample_totals_add(&find_or_create_line(writer, &index, node,
						       comm_by_thread[samples->thread[row]])
					   ->totals,
				  totals);
	}
}

static struct sized_string get_node_label(const struct folded_writer *writer, uint32_t node)
{
	return string_table_get_entry(&writer->labels, writer->tree.nodes.items[node].symbol + 1);
}

static bool ends_in_number(struct sized_string label)
{
	constexpr size_t MAX_NUMBER_LENGTH = 64;
	const char *end = label.text + label.length;
	struct string_view tail = { end - MIN(label.length, MAX_NUMBER_LENGTH), end };
	struct decimal number;

	return string_view_parse_decimal(string_view_remove_last_word(&tail), &number) &&
	       string_view_get_length(tail);
}

static bool is_mistakable_for_differential(const struct folded_writer *writer)
{
	size_t line_count = writer->lines.count - 1;

	for (size_t line_id = 1; line_id <= line_count; line_id++) {
		if (!ends_in_number(get_node_label(writer, writer->lines.items[line_id].node)))
			return false;
	}
	return line_count > 1;
}

static void write_stack(const struct folded_writer *writer, const uint8_t *text, size_t length,
			FILE *out)
{
	const uint8_t *space = writer->escapes_last_space ? memrchr(text, ' ', length) : nullptr;

	if (space) {
		fwrite_unlocked(text, 1, space - text, out);
		fputs_unlocked(FOLDED_ESCAPED_SPACE, out);
		length -= space + 1 - text;
		text = space + 1;
	}
	fwrite_unlocked(text, 1, length, out);
}

/*
 * Returns false for input without thread information, such as folded stacks, whose lines must not
 * gain a comm frame.
 */
static bool has_thread_info(const struct profile *profile)
{
	const struct profile_thread *thread = profile->threads.items;

	return profile->threads.count != 1 || *thread->comm || thread->tid != NO_ID;
}

/* Writes the lines of `node`. `stack` holds the frames, each preceded by a semicolon. */
static void write_lines(const struct folded_writer *writer, uint32_t node, const byte_vec *stack,
			FILE *out)
{
	bool has_comm = has_thread_info(writer->request->profile);
	struct string_view frames = { (const char *)stack->items + 1,
				      (const char *)stack->items + stack->count };
	/* A line that starts with "# " is a comment unless it has a semicolon. */
	bool is_comment_like = text_lines_is_comment(frames) &&
			       !memchr(frames.start, ';', string_view_get_length(frames));
	size_t start_offset = has_comm ? 0 : 1 + is_comment_like;

	for (uint32_t line_id = writer->first_line_by_node[node]; line_id;
	     line_id = writer->lines.items[line_id].next) {
		const struct folded_line *line = &writer->lines.items[line_id];
		uint64_t value = line->totals.sample_count;

		if (writer->request->weight == EXPORT_WEIGHT_TIME)
			value = (line->totals.weight + NS_PER_US / 2) / NS_PER_US;
		if (has_comm)
			fputs_unlocked(string_table_get(&writer->labels, line->comm), out);
		else if (is_comment_like)
			fputs_unlocked(FOLDED_ESCAPED_NUMBER_SIGN, out);
		write_stack(writer, stack->items + start_offset, stack->count - start_offset, out);
		fprintf(out, " %" PRIu64 "\n", value);
	}
}

static struct error *write_tree(struct folded_writer *writer, FILE *out)
{
	AUTO_VEC(byte_vec) stack = {};

	call_tree_foreach(iterator, &writer->tree) {
		if (iterator.node == STACK_TERMINATION_ROOT ||
		    (stack_is_root(iterator.node) &&
		     !writer->tree.nodes.items[iterator.node].first_child))
			continue;

		struct sized_string label = get_node_label(writer, iterator.node);
		if (iterator.is_leaving) {
			stack.count -= 1 + label.length;
			continue;
		}
		if (stack.count + label.length > MAX_LINE_BYTES)
			return error_create(
				"the names in a stack exceed the limit of 256 MiB for a line");
		vec_push(&stack, ';');
		vec_append(&stack, label.text, label.length);
		write_lines(writer, iterator.node, &stack, out);
		if (ferror_unlocked(out))
			break;
	}
	return nullptr;
}

struct error *export_write_folded(const struct export_request *request, FILE *out)
{
	struct folded_writer writer = { .request = request };

	build_tree(&writer);
	aggregate_samples(&writer);
	writer.escapes_last_space = is_mistakable_for_differential(&writer);

	struct error *error =
		profile_check_symbol_length(writer.max_name_length) ?: write_tree(&writer, out);

	for (size_t kind = 0; kind < IMAGE_KIND_COUNT; kind++)
		map_free(&writer.label_by_name[kind]);
	free(writer.first_line_by_node);
	vec_free(&writer.lines);
	call_tree_free(&writer.tree);
	string_table_free(&writer.labels);
	return error;
}
