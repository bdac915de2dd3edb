/* The table of export formats. To add a format, implement an `export_fn` and add a row. */
#pragma once

#include "export/exporter.h"
#include "symbolize/resolver.h"

struct export_format {
	/* The value of `export --format`. */
	const char *name;
	/* nullptr for the .sonde format, which stores all events with profile_file_write(). */
	export_fn *write;
	/* The most detailed symbol information that the format can store. */
	enum resolve_detail detail;
	/* Whether the output must not be written to a terminal. */
	bool is_binary;
	/* Whether the format uses line tables only for file names, which --no-inline then omits. */
	bool has_only_file_names;
};

extern const struct export_format export_formats[];
extern const size_t export_format_count;
