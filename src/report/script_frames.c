/* Formats and caches the text of each location for `sonde script`. */
#include "report/script_frames.h"

#include <inttypes.h>

#include "base/string.h"
#include "report/script_fields.h"
#include "symbolize/demangle.h"

/* Many locations may share one long name, so the cache of their texts needs a limit. */
constexpr size_t MAX_CACHED_BYTES = 64 * MIB;

static const char *get_demangled_name(struct script_frames *frames, const struct function *function)
{
	const struct profile *profile = frames->profile;
	bool is_jit = profile->images.items[function->image].kind == IMAGE_JIT;
	uint64_t key = bits_pack_u32_pair(function->name, is_jit);
	char *name = map_get_pointer(&frames->demangled_names, key);

	if (!name) {
		AUTO_FREE char *demangled = demangle_symbol(
			string_table_get(&profile->symbols->strings, function->name),
			is_jit ? DEMANGLE_NONE : DEMANGLE_PERF);
		AUTO_FREE char *printable = string_make_printable(demangled);

		name = arena_strdup(&frames->arena, printable);
		map_put_pointer(&frames->demangled_names, key, name);
	}
	return name;
}

static void append_symbol(struct script_frames *frames, const struct function *function,
			  uint64_t offset)
{
	if (!function->name) {
		bool is_invalid = function->status == SYMBOL_STATUS_INVALID;

		string_append(&frames->scratch, is_invalid ? " [invalid]" : " [unknown]");
		return;
	}
	vec_push(&frames->scratch, ' ');
	string_append(&frames->scratch, get_demangled_name(frames, function));
	if (frames->fields & SCRIPT_FIELD_SYMOFF)
		string_append_format(&frames->scratch, "+0x%" PRIx64, offset);
}

/* Appends the fields that follow the address. */
static void append_symbol_and_source(struct script_frames *frames, uint32_t location,
				     const struct source_frame *frame, uint64_t address)
{
	const struct profile *profile = frames->profile;
	const struct function *function = &profile->symbols->functions.items[frame->function];
	const struct function *containing_function =
		profile_symbols_get_containing_function(profile->symbols, location);
	bool is_inlined =
		function->status == SYMBOL_STATUS_INLINED && function != containing_function;

	if (frames->fields & SCRIPT_FIELD_SYM)
		append_symbol(frames, function,
			      saturating_sub(address, containing_function->start));
	if ((frames->fields & SCRIPT_FIELD_DSO) && !is_inlined) {
		AUTO_FREE char *path = string_make_printable(
			profile->images.items[profile->locations.items[location].image].path);

		string_append_format(&frames->scratch, " (%s)", path);
	}
	if (frames->fields & SCRIPT_FIELD_SRCLINE) {
		AUTO_FREE char *file = string_make_printable(path_get_basename(
			string_table_get(&profile->symbols->strings, frame->file)));

		string_append_format(&frames->scratch, "\n  %s:%" PRIu32, *file ? file : "??",
				     frame->line);
	}
	if (is_inlined)
		string_append_format(&frames->scratch, " (inlined)");
}

static void append_location(struct script_frames *frames, enum frame_style style,
			    uint32_t location_id)
{
	const struct profile *profile = frames->profile;
	const struct location *location = &profile->locations.items[location_id];
	bool is_unwound = style == FRAME_STYLE_UNWOUND &&
			  profile->images.items[location->image].kind != IMAGE_KERNEL;
	uint64_t address = is_unwound ? location_get_lookup_offset(location) : location->offset;
	size_t frame_count;
	const struct source_frame *source_frames =
		profile_symbols_get_frames(profile->symbols, location_id, &frame_count);
	/*
	 * If inlined frames are omitted, the containing function gets the innermost frame's line.
	 */
	struct source_frame containing_frame = {
		.function = source_frames[frame_count - 1].function,
		.file = source_frames->file,
		.line = source_frames->line,
	};

	if (style == FRAME_STYLE_ONE_LINE) {
		append_symbol_and_source(frames, location_id, &containing_frame, address);
		return;
	}
	if (style == FRAME_STYLE_CHAIN) {
		source_frames = &containing_frame;
		frame_count = 1;
	}
	for (size_t index = 0; index < frame_count; index++) {
		string_append_format(&frames->scratch, "\t%16" PRIx64, address);
		append_symbol_and_source(frames, location_id, &source_frames[index], address);
		vec_push(&frames->scratch, '\n');
	}
}

struct sized_string script_frames_get_text(struct script_frames *frames, enum frame_style style,
					   uint32_t location)
{
	if (unlikely(!frames->texts[style]))
		frames->texts[style] =
			xcalloc(frames->profile->locations.count, sizeof(struct sized_string));

	struct sized_string *text = &frames->texts[style][location];

	if (unlikely(!text->text)) {
		frames->scratch.count = 0;
		append_location(frames, style, location);
		if (frames->cached_bytes + frames->scratch.count > MAX_CACHED_BYTES)
			return (struct sized_string){ (char *)frames->scratch.items,
						      frames->scratch.count };
		frames->cached_bytes += frames->scratch.count;
		text->length = frames->scratch.count;
		text->text = text->length
				     ? arena_strndup(&frames->arena, (char *)frames->scratch.items,
						     text->length)
				     : "";
	}
	return *text;
}

void script_frames_free(struct script_frames *frames)
{
	for (size_t style = 0; style < FRAME_STYLE_COUNT; style++)
		free(frames->texts[style]);
	map_free(&frames->demangled_names);
	arena_free(&frames->arena);
	vec_free(&frames->scratch);
}
