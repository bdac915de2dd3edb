/* Checks the source positions of a profile against the debug information of local binaries. */
#include "export/verified_source.h"

#include <fnmatch.h>
#include <unistd.h>

#include "profile_file/reader.h"

static bool is_archive(const char *directory)
{
	AUTO_FREE char *sonde_path = xasprintf("%s/" DEFAULT_PROFILE_PATH, directory);
	AUTO_FREE char *perf_data_path = xasprintf("%s/perf.data", directory);

	return access(sonde_path, F_OK) == 0 || access(perf_data_path, F_OK) == 0;
}

struct verified_source verified_source_create(const struct profile *profile,
					      struct binary_paths paths)
{
	/* The author of a profile also chose the binaries of its archive, and their file names. */
	if (paths.symfs && is_archive(paths.symfs))
		paths.symfs = nullptr;
	return (struct verified_source){
		.binaries = binary_table_create(profile, paths),
		.resolver = resolver_create(RESOLVE_LINES),
	};
}

void verified_source_free(struct verified_source *source)
{
	source_files_free(&source->files);
	resolver_destroy(source->resolver);
	binary_table_free(&source->binaries);
}

/* Returns whether `path` exists and, after following symbolic links, has a source code suffix. */
static bool is_source_code_file(const char *path)
{
	static const char source_pattern[] =
		"*.@(c|h|cc|hh|cpp|hpp|cxx|tcc|inl|rs|go|S|s|f|f90|zig|d|m|mm|swift|adb|pas)";
	AUTO_FREE char *resolved_path = realpath(path, nullptr);

	return resolved_path && fnmatch(source_pattern, resolved_path, FNM_EXTMATCH) == 0;
}

/* Returns whether the binary of `location` attributes it to `line` of the file `path`. */
static bool is_named_by_binary(struct verified_source *source, const struct location *location,
			       const char *path, uint32_t line)
{
	const struct profile_image *recorded =
		&source->binaries.profile->images.items[location->image];

	/* A relative path could select a binary that was unpacked together with the profile. */
	if (recorded->is_identity_assumed || recorded->path[0] != '/')
		return false;

	const struct image *image = binary_table_find_image(&source->binaries, location->image);
	struct symbol_info info;

	if (!image)
		return false;
	resolver_lookup(source->resolver, image, location_get_lookup_offset(location), &info);
	for (size_t index = 0; index < info.frame_count; index++) {
		if (info.frames[index].line == line && strcmp(info.frames[index].file, path) == 0)
			return true;
	}
	return false;
}

char *verified_source_read_line(struct verified_source *source, uint32_t location_id)
{
	const struct profile *profile = source->binaries.profile;
	size_t frame_count;
	const struct source_frame *leaf =
		profile_symbols_get_frames(profile->symbols, location_id, &frame_count);
	const char *path = string_table_get(&profile->symbols->strings, leaf->file);

	if (!is_source_code_file(path) ||
	    !is_named_by_binary(source, &profile->locations.items[location_id], path, leaf->line))
		return xstrdup("");
	return source_file_format_line(source_files_get(&source->files, path), leaf->line);
}
