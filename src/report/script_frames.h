/* Formats and caches the text of each location for `sonde script`. */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

enum frame_style {
	/* One line, for the containing function. */
	FRAME_STYLE_CHAIN,
	/* The same, preceded by one line for each inlined call. */
	FRAME_STYLE_INLINES,
	/* The same, with 1 subtracted from user return addresses, as perf's unwinder does. */
	FRAME_STYLE_UNWOUND,
	/* The text after the address of a sample that has no callchain. */
	FRAME_STYLE_ONE_LINE,
	FRAME_STYLE_COUNT,
};

struct script_frames {
	const struct profile *profile;
	uint32_t fields;
	/* For each style, an array that is indexed by location id. */
	struct sized_string *texts[FRAME_STYLE_COUNT];
	/* Maps a name's string id and its JIT flag to the demangled, escaped name. */
	struct map demangled_names;
	struct arena arena;
	byte_vec scratch;
	size_t cached_bytes;
};

/* Returns the text of `location`, which is valid until the next call. */
struct sized_string script_frames_get_text(struct script_frames *frames, enum frame_style style,
					   uint32_t location);
void script_frames_free(struct script_frames *frames);
