/* Builds address indexes of compilation units, subprograms and inlined subroutines. */
#include "symbolize/dwarf_index.h"

#include <dwarf.h>

#include "base/arena.h"
#include "base/map.h"
#include "image/address_ranges.h"
#include "symbolize/dwarf_file.h"

constexpr int MAX_DIE_DEPTH = 1024;

struct inlined_call {
	Dwarf_Die die;
	uint32_t caller_id; /* an index in `calls`, or NO_ID for the subprogram itself */
};

struct subprogram {
	Dwarf_Die die;
	bool is_indexed;
	VEC(struct inlined_call) calls; /* each caller precedes its callees */
	address_range_vec call_ranges;
};

/*
 * Most DIEs of a unit are nested in types and functions, but most functions are not. So a unit is
 * first indexed through its namespaces only, and completely only after a failed lookup.
 */
enum index_scope { INDEX_SCOPE_NONE, INDEX_SCOPE_NAMESPACES, INDEX_SCOPE_ALL };

struct unit {
	/* For split DWARF this is the skeleton, which has the ranges and the line table. */
	Dwarf_Die die;
	/* The parent of the subprograms: the split unit, or else `die`. Set by the first indexing.
	 */
	Dwarf_Die root_die;
	/* Below this address, the line table also has rows for discarded code. */
	uint64_t discarded_end;
	enum index_scope index_scope;
	VEC(struct subprogram) subprograms;
	address_range_vec subprogram_ranges;
	struct map full_paths; /* libdw's pointer to a file name, to the full path */
};

struct dwarf_index {
	struct dwarf_file *file;
	uint64_t code_start;
	bool needs_lines;
	VEC(struct unit) units;
	address_range_vec unit_ranges;
	struct arena arena;
};

/*
 * Adds the code ranges of `die` with `id`. Returns the highest end address of its discarded ranges,
 * which the linker relocates to address 0.
 */
static uint64_t add_die_ranges(const struct dwarf_index *index, address_range_vec *ranges,
			       Dwarf_Die *die, uint32_t id)
{
	Dwarf_Addr base, start, end, discarded_end = 0;

	for (ptrdiff_t offset = dwarf_ranges(die, 0, &base, &start, &end); offset > 0;
	     offset = dwarf_ranges(die, offset, &base, &start, &end)) {
		if (start < index->code_start)
			discarded_end = MAX(discarded_end, end);
		else if (start < end)
			address_ranges_add(ranges, start, end, id);
	}
	return discarded_end;
}

/* Adds the code ranges of `die`, and returns whether it has any. */
static bool add_die_ranges_if_any(const struct dwarf_index *index, address_range_vec *ranges,
				  Dwarf_Die *die, uint32_t id)
{
	size_t previous_count = ranges->count;

	add_die_ranges(index, ranges, die, id);
	return ranges->count > previous_count;
}

static void index_units(struct dwarf_index *index)
{
	Dwarf_Die die;

	for (Dwarf_CU *cu = nullptr;
	     dwarf_get_units(index->file->dwarf, cu, &cu, nullptr, nullptr, &die, nullptr) == 0;) {
		size_t previous_count = index->unit_ranges.count;
		uint64_t discarded_end = die.addr ? add_die_ranges(index, &index->unit_ranges, &die,
								   index->units.count)
						  : 0;

		if (index->unit_ranges.count > previous_count)
			vec_push(&index->units,
				 (struct unit){ .die = die, .discarded_end = discarded_end });
	}
	address_ranges_sort(&index->unit_ranges);
}

#define die_foreach_child(child, parent) \
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

static void collect_subprograms(const struct dwarf_index *index, struct unit *unit,
				Dwarf_Die *parent, unsigned depth)
{
	Dwarf_Die die;

	die_foreach_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_subprogram &&
		    add_die_ranges_if_any(index, &unit->subprogram_ranges, &die,
					  unit->subprograms.count))
			vec_push(&unit->subprograms, (struct subprogram){ .die = die });
		if (depth < MAX_DIE_DEPTH && (unit->index_scope == INDEX_SCOPE_ALL ||
					      tag == DW_TAG_namespace || tag == DW_TAG_module))
			collect_subprograms(index, unit, &die, depth + 1);
	}
}

static void free_subprograms(struct unit *unit)
{
	vec_foreach(subprogram, &unit->subprograms) {
		vec_free(&subprogram->calls);
		vec_free(&subprogram->call_ranges);
	}
	vec_free(&unit->subprograms);
	vec_free(&unit->subprogram_ranges);
}

static void widen_subprogram_index(const struct dwarf_index *index, struct unit *unit)
{
	if (unit->index_scope == INDEX_SCOPE_NONE)
		unit->root_die = dwarf_file_find_split_unit(index->file, &unit->die);
	free_subprograms(unit);
	unit->index_scope =
		unit->index_scope == INDEX_SCOPE_NONE ? INDEX_SCOPE_NAMESPACES : INDEX_SCOPE_ALL;
	collect_subprograms(index, unit, &unit->root_die, 0);
	address_ranges_sort(&unit->subprogram_ranges);
}

static const struct address_range *find_subprogram(const struct dwarf_index *index,
						   struct unit *unit, uint64_t address)
{
	const struct address_range *range =
		address_ranges_find_innermost(&unit->subprogram_ranges, address);

	while (!range && unit->index_scope != INDEX_SCOPE_ALL) {
		widen_subprogram_index(index, unit);
		range = address_ranges_find_innermost(&unit->subprogram_ranges, address);
	}
	return range;
}

static void collect_inlined_calls(const struct dwarf_index *index, struct subprogram *subprogram,
				  Dwarf_Die *parent, uint32_t caller_id, unsigned depth)
{
	Dwarf_Die die;

	if (depth == MAX_DIE_DEPTH)
		return;
	die_foreach_child(&die, parent) {
		int tag = dwarf_tag(&die);
		uint32_t id = subprogram->calls.count;

		if (tag == DW_TAG_inlined_subroutine) {
			add_die_ranges(index, &subprogram->call_ranges, &die, id);
			vec_push(&subprogram->calls, (struct inlined_call){ die, caller_id });
			collect_inlined_calls(index, subprogram, &die, id, depth + 1);
		} else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			   tag == DW_TAG_catch_block) {
			collect_inlined_calls(index, subprogram, &die, caller_id, depth + 1);
		}
	}
}

/* Returns the id of the innermost call that is inlined at `address`, or NO_ID. */
static uint32_t find_inlined_call(const struct dwarf_index *index, struct subprogram *subprogram,
				  uint64_t address)
{
	if (!subprogram->is_indexed) {
		subprogram->is_indexed = true;
		collect_inlined_calls(index, subprogram, &subprogram->die, NO_ID, 0);
		address_ranges_sort(&subprogram->call_ranges);
	}

	const struct address_range *range =
		address_ranges_find_highest_id(&subprogram->call_ranges, address);
	return range ? range->id : NO_ID;
}

static const char *get_function_name(Dwarf_Die *die)
{
	static const unsigned name_attributes[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
						    DW_AT_name };
	const char *name = nullptr;
	Dwarf_Attribute attribute;

	for (size_t i = 0; i < ARRAY_SIZE(name_attributes) && !name; i++)
		name = dwarf_formstring(dwarf_attr_integrate(die, name_attributes[i], &attribute));
	return name ?: "";
}

static bool is_in_directory(const char *file, const char *directory)
{
	size_t length = strlen(directory);

	return strncmp(file, directory, length) == 0 && file[length] == '/';
}

static const char *get_full_path(struct dwarf_index *index, struct unit *unit, const char *file)
{
	if (!file || file[0] == '/')
		return file ?: "";

	char *path = map_get_pointer(&unit->full_paths, (uintptr_t)file);
	if (path)
		return path;

	Dwarf_Attribute attribute;
	const char *directory =
		dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
	/* libdw 0.188 has already prepended a relative DW_AT_comp_dir to the files in it. */
	AUTO_FREE char *joined_path = directory && *directory && !is_in_directory(file, directory)
					      ? xasprintf("%s/%s", directory, file)
					      : xstrdup(file);

	path = arena_strdup(&index->arena, joined_path);
	map_put_pointer(&unit->full_paths, (uintptr_t)file, path);
	return path;
}

static void set_instruction_line(struct dwarf_index *index, struct unit *unit, uint64_t address,
				 struct symbol_frame *frame)
{
	Dwarf_Line *row =
		address >= unit->discarded_end ? dwarf_getsrc_die(&unit->die, address) : nullptr;
	int line;

	if (row && dwarf_lineno(row, &line) == 0) {
		frame->file = get_full_path(index, unit, dwarf_linesrc(row, nullptr, nullptr));
		frame->line = line;
	}
}

static void set_call_site_line(struct dwarf_index *index, struct unit *unit, Dwarf_Die *call,
			       struct symbol_frame *frame)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) == 0)
		frame->line = number;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, nullptr) == 0)
		frame->file =
			get_full_path(index, unit, dwarf_filesrc(files, number, nullptr, nullptr));
}

/*
 * Adds the inlined frames, innermost first. Each frame takes the current source position, and its
 * call site becomes the position of its caller.
 */
static void add_inlined_frames(struct dwarf_index *index, struct unit *unit,
			       struct subprogram *subprogram, uint64_t address,
			       struct symbol_lookup *lookup)
{
	struct symbol_frame *outer_frame = &lookup->function;

	for (uint32_t id = find_inlined_call(index, subprogram, address); id != NO_ID;) {
		struct inlined_call *call = &subprogram->calls.items[id];

		vec_push(&lookup->inlined_frames,
			 (struct symbol_frame){ .name = get_function_name(&call->die),
						.file = outer_frame->file,
						.line = outer_frame->line });
		*outer_frame = (struct symbol_frame){ .name = outer_frame->name, .file = "" };
		if (index->needs_lines)
			set_call_site_line(index, unit, &call->die, outer_frame);
		id = call->caller_id;
	}
}

void dwarf_index_lookup(struct dwarf_index *index, uint64_t address, struct symbol_lookup *lookup)
{
	const struct address_range *range =
		address_ranges_find_innermost(&index->unit_ranges, address);

	if (!range)
		return;

	struct unit *unit = &index->units.items[range->id];
	if (index->needs_lines)
		set_instruction_line(index, unit, address, &lookup->function);
	range = find_subprogram(index, unit, address);
	if (!range)
		return;

	struct subprogram *subprogram = &unit->subprograms.items[range->id];
	if (lookup->status != SYMBOL_STATUS_NAMED)
		symbol_lookup_set_function(lookup, get_function_name(&subprogram->die),
					   range->start, range->end);
	add_inlined_frames(index, unit, subprogram, address, lookup);
}

struct dwarf_index *dwarf_index_open(struct dwarf_alt_cache *alt_cache, const struct image *image,
				     int elf_fd, uint64_t code_start)
{
	struct dwarf_file *file = dwarf_file_open(alt_cache, image, elf_fd);

	if (!file)
		return nullptr;

	struct dwarf_index *index = xmalloc(sizeof(*index));
	*index = (struct dwarf_index){
		.file = file,
		.code_start = code_start,
		.needs_lines = alt_cache->needs_lines,
	};
	index_units(index);
	return index;
}

void dwarf_index_close(struct dwarf_index *index)
{
	if (!index)
		return;
	vec_foreach(unit, &index->units) {
		free_subprograms(unit);
		map_free(&unit->full_paths);
	}
	vec_free(&index->units);
	vec_free(&index->unit_ranges);
	arena_free(&index->arena);
	dwarf_file_close(index->file);
	free(index);
}
