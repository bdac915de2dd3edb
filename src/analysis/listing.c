/* Appends rows and warnings to an annotation. */
#include "analysis/annotator.h"
#include "base/string.h"

static const char *copy_printable(struct listing *listing, const char *text)
{
	AUTO_FREE char *printable = string_make_printable(text);

	return arena_strdup(&listing->result.arena, printable);
}

void listing_add_row(struct listing *listing, struct annotation_row row)
{
	row.file = arena_strdup(&listing->result.arena, row.file ?: "");
	row.text = copy_printable(listing, row.text ?: "");
	vec_push(&listing->result.rows, row);
}

void listing_add_warning(struct listing *listing, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	vec_push(&listing->result.warnings, copy_printable(listing, text));
}

static void check_source_file(struct listing *listing, const struct source_file *file,
			      const char *path)
{
	struct annotator *annotator = listing->annotator;
	const struct image *image =
		binary_table_find_image(&annotator->binaries, listing->symbol.image);
	time_t start_realtime_s = annotator->profile->start_realtime_ns / NS_PER_S;

	if (file->errno_value)
		listing_add_warning(
			listing,
			"cannot read %s: %s. Fix: pass the source directory to --search-dirs", path,
			strerror(file->errno_value));
	else if (image && file->modification_time.tv_sec > image->elf.stat_at_open.st_mtime)
		listing_add_warning(
			listing, "%s is newer than the binary, so its lines may have moved", path);
	else if (start_realtime_s && file->modification_time.tv_sec > start_realtime_s)
		listing_add_warning(listing,
				    "%s is newer than the recording, so its lines may have moved",
				    path);
}

void listing_add_line(struct listing *listing, struct annotation_row row)
{
	const struct source_file *file = source_files_get(&listing->annotator->sources, row.file);
	AUTO_FREE char *text = source_file_format_line(file, row.line);

	if (!map_contains(&listing->checked_files, (uintptr_t)file)) {
		map_add_key(&listing->checked_files, (uintptr_t)file);
		check_source_file(listing, file, row.file);
	}
	row.text = text;
	listing_add_row(listing, row);
}
