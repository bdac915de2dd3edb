/* Lists the instructions of each function that contains samples of the annotated symbol. */
#include <inttypes.h>

#include "analysis/annotator.h"
#include "base/string.h"
#include "image/disassembler.h"
#include "symbolize/demangle.h"

struct annotated_instruction {
	uint64_t offset;
	struct instruction instruction;
	struct annotation_totals totals;
	/* The innermost source frame, or nullptr if the instruction has no samples. */
	const struct source_frame *sampled_frame;
};

struct disassembled_function {
	struct listing *listing;
	const struct function *function;
	const char *name;
	/* This is nullptr if the binary is not available. */
	const struct image *image;
	/* The instructions are sorted by offset. */
	VEC(struct annotated_instruction) instructions;
};

static const char *get_function_name(const struct annotator *annotator,
				     const struct function *function)
{
	size_t id = function - annotator->profile->symbols->functions.items;

	return annotator->symbols->entries.items[annotator->symbols->symbol_by_function.items[id]]
		.name;
}

static struct error *decode_instructions(struct disassembled_function *disassembly,
					 const struct arch *arch, const uint8_t *bytes)
{
	struct map *disassemblers = &disassembly->listing->annotator->disassemblers;
	struct disassembler *disassembler = map_get_pointer(disassemblers, (uintptr_t)arch);
	const struct function *function = disassembly->function;

	if (!disassembler) {
		TRY(disassembler_create(arch, &disassembler));
		map_put_pointer(disassemblers, (uintptr_t)arch, disassembler);
	}
	for (size_t offset = 0; offset < function->size;) {
		struct code_window code = {
			.bytes = bytes,
			.size = function->size,
			.offset = offset,
			.address = function->start + function->bias + offset,
		};
		struct annotated_instruction entry = {
			.offset = function->start + offset,
			.instruction = disassembler_decode_instruction(disassembler, code),
		};

		vec_push(&disassembly->instructions, entry);
		offset += entry.instruction.size;
	}
	return nullptr;
}

static struct error *find_instructions(struct disassembled_function *disassembly)
{
	const struct annotator *annotator = disassembly->listing->annotator;
	const struct function *function = disassembly->function;
	const struct code_snapshot *snapshot =
		code_snapshots_find(&annotator->profile->code_snapshots, function);

	if (snapshot)
		return decode_instructions(disassembly, snapshot->arch, snapshot->bytes);
	if (!disassembly->image)
		return error_create(
			"%s %s", annotator->profile->images.items[function->image].path,
			binary_table_get_failure_reason(&annotator->binaries, function->image));

	AUTO_FREE uint8_t *bytes =
		image_read_code(disassembly->image, function->start, function->size);
	if (!bytes)
		return error_create(
			"the function's bounds are unknown, or its code cannot be read");
	return decode_instructions(disassembly, disassembly->image->arch, bytes);
}

static uint64_t get_hit_offset(const struct listing *listing, const struct annotation_hit *hit)
{
	return location_get_lookup_offset(
		&listing->annotator->profile->locations.items[hit->location]);
}

/* Adds a placeholder for each sampled address, for use if the code is not available. */
static void add_sampled_addresses(struct disassembled_function *disassembly,
				  const struct u64_pair *hits, size_t hit_count)
{
	const struct listing *listing = disassembly->listing;
	AUTO_VEC(u64_pair_vec) offsets = {};

	for (size_t index = 0; index < hit_count; index++) {
		const struct annotation_hit *hit = &listing->hits.items[hits[index].value];

		vec_push(&offsets, (struct u64_pair){ .key = get_hit_offset(listing, hit) });
	}
	u64_pairs_sort(offsets.items, offsets.count);
	vec_foreach(offset, &offsets) {
		if (offset == offsets.items || offset[-1].key != offset->key)
			vec_push(&disassembly->instructions,
				 (struct annotated_instruction){ .offset = offset->key });
	}
}

static char *format_symbol_offset(const char *name, uint64_t offset)
{
	return offset ? xasprintf(" <%s+0x%" PRIx64 ">", name, offset) : xasprintf(" <%s>", name);
}

/* Returns a label such as " <main+0x1c>" for the address `target`, or nullptr. */
static char *format_branch_target(const struct disassembled_function *disassembly, uint64_t target)
{
	const struct annotator *annotator = disassembly->listing->annotator;
	const struct function *function = disassembly->function;
	uint64_t offset = target - function->bias, linked_address;
	struct symbol_info symbol_info;

	if (offset - function->start < function->size)
		return format_symbol_offset("", offset - function->start);
	if (!disassembly->image) {
		vec_foreach(candidate, &annotator->profile->symbols->functions) {
			if (candidate->image == function->image &&
			    offset - candidate->start < candidate->size)
				return format_symbol_offset(get_function_name(annotator, candidate),
							    offset - candidate->start);
		}
		return nullptr;
	}
	if (!image_get_linked_address(disassembly->image, offset, &linked_address) ||
	    linked_address != target)
		return nullptr;
	resolver_lookup(annotator->resolver, disassembly->image, offset, &symbol_info);

	AUTO_FREE char *name = demangle_symbol(symbol_info.frames[symbol_info.frame_count - 1].name,
					       DEMANGLE_SHORT);
	return *name ? format_symbol_offset(name, offset - symbol_info.start) : nullptr;
}

static struct annotation_row create_instruction_row(const struct disassembled_function *disassembly,
						    const struct annotated_instruction *entry)
{
	const struct annotator *annotator = disassembly->listing->annotator;
	struct annotation_row row = {
		.kind = ANNOTATION_INSTRUCTION,
		.self = entry->totals.self,
		.total = entry->totals.inclusive.total,
		.address = entry->offset + disassembly->function->bias,
		.file = "",
	};
	struct symbol_info symbol_info;

	if (entry->sampled_frame && entry->sampled_frame->line) {
		row.file = string_table_get(&annotator->profile->symbols->strings,
					    entry->sampled_frame->file);
		row.line = entry->sampled_frame->line;
	} else if (disassembly->image) {
		resolver_lookup(annotator->resolver, disassembly->image, entry->offset,
				&symbol_info);
		row.file = symbol_info.frames->file;
		row.line = symbol_info.frames->line;
	}
	return row;
}

static void add_rows(const struct disassembled_function *disassembly, bool with_source)
{
	struct listing *listing = disassembly->listing;
	bool is_other_build = disassembly->function->image != listing->symbol.image;
	AUTO_FREE char *heading =
		xasprintf("<%s>%s", disassembly->name, is_other_build ? " (another build)" : "");
	struct annotation_row last_context_row = { .kind = ANNOTATION_CONTEXT, .file = "" };

	listing_add_row(listing,
			(struct annotation_row){ .kind = ANNOTATION_HEADING, .text = heading });
	vec_foreach(entry, &disassembly->instructions) {
		uint64_t target = entry->instruction.target;
		AUTO_FREE char *target_label =
			target ? format_branch_target(disassembly, target) : nullptr;
		AUTO_FREE char *text =
			xasprintf("%s%s", entry->instruction.text, target_label ?: "");
		struct annotation_row row = create_instruction_row(disassembly, entry);

		if (with_source && row.line && *row.file &&
		    (row.line != last_context_row.line ||
		     strcmp(row.file, last_context_row.file) != 0)) {
			listing_add_line(listing,
					 (struct annotation_row){ .kind = ANNOTATION_CONTEXT,
								  .file = row.file,
								  .line = row.line });
			last_context_row = *vec_get_last(&listing->result.rows);
		}
		row.text = text;
		listing_add_row(listing, row);
	}
}

/*
 * Lists one function. Each of `hits` has its id as key, and an index in `listing->hits` as value.
 */
static void add_function(struct listing *listing, const struct u64_pair *hits, size_t hit_count,
			 bool with_source)
{
	struct annotator *annotator = listing->annotator;
	const struct profile_symbols *symbols = annotator->profile->symbols;
	const struct function *function = &symbols->functions.items[hits->key];
	struct disassembled_function disassembly = {
		.listing = listing,
		.function = function,
		.name = get_function_name(annotator, function),
		.image = binary_table_find_image(&annotator->binaries, function->image),
	};
	struct error *error = find_instructions(&disassembly);

	if (error) {
		listing_add_warning(listing, "cannot disassemble %s: %s", disassembly.name,
				    error->message);
		error_free(error);
		add_sampled_addresses(&disassembly, hits, hit_count);
	}
	for (size_t index = 0; index < hit_count; index++) {
		const struct annotation_hit *hit = &listing->hits.items[hits[index].value];
		struct annotated_instruction *entry = vec_find_floor(
			&disassembly.instructions, offset, get_hit_offset(listing, hit));

		size_t frame_count;

		if (!entry)
			continue;
		sample_totals_add(&entry->totals.self, hit->self);
		inclusive_totals_add(&entry->totals.inclusive, hit->subtree);
		entry->sampled_frame =
			profile_symbols_get_frames(symbols, hit->location, &frame_count);
	}
	add_rows(&disassembly, with_source);
	vec_free(&disassembly.instructions);
}

void listing_add_assembly(struct listing *listing, bool with_source)
{
	const struct profile_symbols *symbols = listing->annotator->profile->symbols;
	AUTO_VEC(u64_pair_vec) hits = {};

	vec_foreach(hit, &listing->hits) {
		const struct function *function =
			profile_symbols_get_containing_function(symbols, hit->location);

		vec_push(&hits,
			 (struct u64_pair){ function - symbols->functions.items, hits.count });
	}
	u64_pairs_sort(hits.items, hits.count);
	for (size_t start = 0, end; start < hits.count; start = end) {
		end = vec_find_upper_bound(&hits, key, hits.items[start].key);
		add_function(listing, &hits.items[start], end - start, with_source);
	}
}
