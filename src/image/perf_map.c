/* Parses and dates the lines of a perf map, and restarts if the file was rewritten. */
#include "image/perf_map.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/clock.h"
#include "base/line_reader.h"
#include "base/map.h"
#include "base/vec.h"

/* File timestamps come from the coarse clock, which is at most this far behind. */
constexpr uint64_t MAX_MTIME_ERROR_NS = 20 * NS_PER_MS;

/* The lines of one read. */
struct new_lines {
	VEC(struct jit_function) functions;
	struct arena names;
};

static void parse_line(void *context, const char *line)
{
	struct new_lines *lines = context;
	struct jit_function function = {};

	if (!line_reader_parse_hex_field(&line, &function.start) ||
	    !line_reader_parse_hex_field(&line, &function.size) || !*line)
		return;
	function.name = arena_strdup(&lines->names, line);
	vec_push(&lines->functions, function);
}

static bool read_tail(struct perf_map *map, int map_fd)
{
	size_t tail_size = MIN(map->offset, sizeof(map->tail));

	return pread(map_fd, map->tail, tail_size, (off_t)(map->offset - tail_size)) ==
	       (ssize_t)tail_size;
}

static bool has_repeated_address(const struct new_lines *lines)
{
	AUTO(map_free) struct map start_addresses = {};

	vec_foreach(function, &lines->functions)
		map_add_key(&start_addresses, function->start);
	return start_addresses.count < lines->functions.count;
}

/* Returns the monotonic time at which the last line that was read was written, or 0 if unknown. */
static uint64_t read_last_write_time(const struct perf_map *map, int map_fd)
{
	struct stat status;

	/* A file system with timestamps in whole seconds is too coarse. */
	if (fstat(map_fd, &status) != 0 || (uint64_t)status.st_size != map->offset ||
	    !status.st_mtim.tv_nsec)
		return 0;

	uint64_t mtime_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	uint64_t age_ns = clock_read_ns(CLOCK_REALTIME) - mtime_ns;
	uint64_t write_ns = saturating_sub(clock_get_monotonic_ns(), age_ns);

	/* A time outside the two reads results from a step of the real-time clock. */
	if (!write_ns || write_ns + MAX_MTIME_ERROR_NS < map->last_read_ns)
		return 0;
	return MAX(write_ns, map->last_read_ns);
}

/* Sets the load times of `lines`, which must not be empty. */
static void set_load_times(struct perf_map *map, int map_fd, struct new_lines *lines)
{
	uint64_t write_ns = read_last_write_time(map, map_fd);
	struct jit_load_time load_time = {
		/* A snapshot may take several reads, and covers the time since the previous one. */
		.earliest_buffered_ns = map->previous_snapshot_ns ?: map->last_write_ns,
		.earliest_ns = map->last_read_ns,
		.latest_ns = write_ns ?: clock_get_monotonic_ns(),
	};

	map->last_write_ns = write_ns ?: map->last_read_ns;
	for (size_t i = 0; i < lines->functions.count; i++) {
		/* The modification time dates only the last line. */
		if (i + 1 == lines->functions.count)
			load_time.earliest_ns = map->last_write_ns;
		lines->functions.items[i].load_time = load_time;
	}
}

void perf_map_read(struct perf_map *map, int map_fd, jit_function_fn *handle_function,
		   void *context)
{
	const struct perf_map previous = *map;
	off_t initial_size = lseek(map_fd, 0, SEEK_END);
	struct new_lines lines = {};

	if (!read_tail(map, map_fd) || memcmp(previous.tail, map->tail, sizeof(map->tail)) != 0) {
		map->offset = 0;
		memset(map->tail, 0, sizeof(map->tail));
		map->previous_snapshot_ns = map->last_write_ns;
		map->is_buffered = true;
	}
	map->offset = line_reader_read_lines(map_fd, map->offset, parse_line, &lines);
	read_tail(map, map_fd);

	/* A full stream buffer ends within a line, and may hold successive uses of an address. */
	if ((off_t)map->offset < initial_size || has_repeated_address(&lines))
		map->is_buffered = true;
	if (lines.functions.count)
		set_load_times(map, map_fd, &lines);
	vec_foreach(function, &lines.functions)
		handle_function(context, function);
	vec_free(&lines.functions);
	arena_free(&lines.names);
}
