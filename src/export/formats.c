/* Lists the export formats, in the order that `export --help` shows. */
#include "export/formats.h"

#include "export/html.h"

const struct export_format export_formats[] = {
	{ .name = "folded", .write = export_write_folded, .detail = RESOLVE_INLINES },
	{ .name = "svg", .write = export_write_svg, .detail = RESOLVE_INLINES },
	{ .name = "html", .write = export_write_html, .detail = RESOLVE_LINES },
	{ .name = "pprof",
	  .write = export_write_pprof,
	  .detail = RESOLVE_LINES,
	  .is_binary = true },
	{ .name = "perf",
	  .write = export_write_perf_data,
	  .detail = RESOLVE_SYMBOLS,
	  .is_binary = true },
	{ .name = "firefox",
	  .write = export_write_firefox,
	  .detail = RESOLVE_LINES,
	  .has_only_file_names = true },
	{ .name = "speedscope",
	  .write = export_write_speedscope,
	  .detail = RESOLVE_LINES,
	  .has_only_file_names = true },
	{ .name = "callgrind", .write = export_write_callgrind, .detail = RESOLVE_LINES },
	{ .name = "gmon",
	  .write = export_write_gmon,
	  .detail = RESOLVE_SYMBOLS,
	  .is_binary = true },
	{ .name = "sonde", .write = nullptr, .detail = RESOLVE_LINES, .is_binary = true },
};

const size_t export_format_count = ARRAY_SIZE(export_formats);
