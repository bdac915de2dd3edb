/* Parses the records of perf's jitdump format: code loads, code moves and line tables. */
#include "image/jitdump.h"

#include <fnmatch.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/string.h"

constexpr uint32_t JITDUMP_MAGIC = 0x4A695444;
constexpr uint64_t MAX_RECORD_SIZE = 64 * MIB;
constexpr size_t FILE_HEADER_SIZE = 40;
constexpr size_t FILE_HEADER_SIZE_OFFSET = 8;
constexpr size_t FILE_HEADER_RESERVED_OFFSET = 16;
constexpr size_t FILE_HEADER_FLAGS_OFFSET = 32;
constexpr size_t RECORD_HEADER_SIZE = 16;
constexpr size_t RECORD_HEADER_SIZE_OFFSET = 4;
constexpr size_t MIN_LINE_ENTRY_SIZE = 17;
constexpr uint64_t JITDUMP_FLAGS_ARCH_TIMESTAMP = 1;
/*
 * V8 identifies itself in the reserved field. It adds the size of the ELF header that `perf inject`
 * generates to each address of a line table.
 */
constexpr uint32_t V8_RESERVED_VALUE = 0xDEADBEEF;
constexpr uint64_t V8_LINE_ADDRESS_BIAS = 64;
enum jitdump_record_type { JIT_CODE_LOAD = 0, JIT_CODE_MOVE = 1, JIT_CODE_DEBUG_INFO = 2 };
/* Load and move records start with the pid, the tid and the vma, which are not needed. */
constexpr size_t UNUSED_FIELDS_SIZE = 16;

bool jitdump_is_path(const char *path)
{
	return fnmatch("jit-[0-9]*.dump", path_get_basename(path), 0) == 0;
}

static bool read_file_header(struct jitdump *dump, int dump_fd)
{
	uint8_t bytes[FILE_HEADER_SIZE];

	if (pread(dump_fd, bytes, sizeof(bytes), 0) != sizeof(bytes))
		return false;
	dump->needs_byte_swap = bytes_load_u32(bytes, false) != JITDUMP_MAGIC;

	uint32_t size = bytes_load_u32(bytes + FILE_HEADER_SIZE_OFFSET, dump->needs_byte_swap);
	if (bytes_load_u32(bytes, dump->needs_byte_swap) != JITDUMP_MAGIC || size < sizeof(bytes))
		return false;
	dump->has_arch_timestamps =
		bytes_load_u64(bytes + FILE_HEADER_FLAGS_OFFSET, dump->needs_byte_swap) &
		JITDUMP_FLAGS_ARCH_TIMESTAMP;
	if (bytes_load_u32(bytes + FILE_HEADER_RESERVED_OFFSET, dump->needs_byte_swap) ==
	    V8_RESERVED_VALUE)
		dump->line_address_bias = V8_LINE_ADDRESS_BIAS;
	dump->offset = size;
	return true;
}

/*
 * Node.js 20 writes invalid bytes, including NULs, for some file names. Advances to the next entry
 * whose address is near `start`, and returns whether any bytes were skipped.
 */
static bool skip_to_next_line_entry(struct cursor *cursor, uint64_t start)
{
	size_t initial_offset = cursor->offset;

	while (cursor_get_remaining(cursor) >= MIN_LINE_ENTRY_SIZE &&
	       bytes_load_u64(cursor->data + cursor->offset, cursor->needs_byte_swap) - start >=
		       MAX_RECORD_SIZE)
		cursor->offset++;
	return cursor->offset != initial_offset;
}

static void read_line_table(struct jitdump *dump, struct cursor *cursor, struct arena *arena)
{
	uint64_t start = cursor_read_u64(cursor);
	uint64_t entry_count = cursor_read_u64(cursor);

	if (!entry_count || entry_count > cursor_get_remaining(cursor) / MIN_LINE_ENTRY_SIZE)
		return;

	struct jit_line *lines = arena_allocate(arena, entry_count * sizeof(*lines));
	const char *file = "";
	size_t line_count = 0;
	bool has_corrupt_names = false;

	for (uint64_t i = 0; i < entry_count; i++) {
		has_corrupt_names |= skip_to_next_line_entry(cursor, start);

		uint64_t offset =
			saturating_sub(cursor_read_u64(cursor) - start, dump->line_address_bias);
		uint32_t line = cursor_read_u32(cursor);

		cursor_read_u32(cursor); /* the discriminator */

		const char *name = cursor_read_string(cursor);
		/* The name "\xff" means the same file as the previous entry. */
		if (strcmp(name, "\xff") != 0 && strcmp(name, file) != 0)
			file = arena_strdup(arena, name);
		if (!cursor->has_failed && (!line_count || offset >= lines[line_count - 1].offset))
			lines[line_count++] =
				(struct jit_line){ .offset = offset, .file = file, .line = line };
	}
	for (size_t i = 0; has_corrupt_names && i < line_count; i++)
		lines[i].file = "";

	struct jit_function *function = arena_allocate(arena, sizeof(*function));
	*function = (struct jit_function){ .lines = lines, .line_count = line_count };
	map_put_pointer(&dump->pending_lines_by_address, start, function);
}

static struct jit_function *read_code_load(struct jitdump *dump, struct cursor *cursor,
					   struct arena *arena)
{
	cursor_read_bytes(cursor, UNUSED_FIELDS_SIZE);

	uint64_t start = cursor_read_u64(cursor);
	uint64_t size = cursor_read_u64(cursor);
	uint64_t code_index = cursor_read_u64(cursor);
	const char *name = cursor_read_string(cursor);

	if (cursor->has_failed)
		return nullptr;

	struct jit_function *function = map_get_pointer(&dump->pending_lines_by_address, start);
	if (function) {
		map_remove(&dump->pending_lines_by_address, start);
	} else {
		function = arena_allocate(arena, sizeof(*function));
		*function = (struct jit_function){};
	}
	function->start = start;
	function->size = size;
	function->name = arena_strdup(arena, name);
	map_put_pointer(&dump->functions_by_index, code_index, function);
	return function;
}

static struct jit_function *read_code_move(struct jitdump *dump, struct cursor *cursor)
{
	cursor_read_bytes(cursor, UNUSED_FIELDS_SIZE);
	cursor_read_u64(cursor); /* the old address */

	uint64_t start = cursor_read_u64(cursor);
	uint64_t size = cursor_read_u64(cursor);
	struct jit_function *function =
		map_get_pointer(&dump->functions_by_index, cursor_read_u64(cursor));

	if (cursor->has_failed || !function)
		return nullptr;
	function->start = start;
	function->size = size;
	return function;
}

static bool read_record(struct jitdump *dump, int dump_fd, byte_vec *record)
{
	uint8_t header[RECORD_HEADER_SIZE];

	if (pread(dump_fd, header, sizeof(header), (off_t)dump->offset) != sizeof(header))
		return false;

	uint32_t size = bytes_load_u32(header + RECORD_HEADER_SIZE_OFFSET, dump->needs_byte_swap);
	record->count = 0;
	if (size < sizeof(header) || size > MAX_RECORD_SIZE)
		return false;

	uint8_t *bytes = vec_extend(record, size);
	if (pread(dump_fd, bytes, size, (off_t)dump->offset) != (ssize_t)size)
		return false;
	dump->offset += size;
	return true;
}

static struct jit_load_time make_load_time(const struct jitdump *dump, uint64_t timestamp_ns)
{
	if (dump->has_arch_timestamps)
		return UNKNOWN_JIT_LOAD_TIME;
	return (struct jit_load_time){ .earliest_buffered_ns = timestamp_ns,
				       .earliest_ns = timestamp_ns,
				       .latest_ns = timestamp_ns };
}

void jitdump_read(struct jitdump *dump, int dump_fd, struct arena *arena,
		  jit_function_fn *handle_function, void *context)
{
	AUTO_VEC(byte_vec) record = {};

	if (!dump->offset && !read_file_header(dump, dump_fd))
		return;
	while (read_record(dump, dump_fd, &record)) {
		struct cursor cursor =
			cursor_create(record.items, record.count, dump->needs_byte_swap);
		uint32_t type = cursor_read_u32(&cursor);
		struct jit_function *function = nullptr;

		cursor_read_u32(&cursor); /* the size */

		uint64_t timestamp_ns = cursor_read_u64(&cursor);
		if (type == JIT_CODE_LOAD)
			function = read_code_load(dump, &cursor, arena);
		else if (type == JIT_CODE_MOVE)
			function = read_code_move(dump, &cursor);
		else if (type == JIT_CODE_DEBUG_INFO)
			read_line_table(dump, &cursor, arena);
		if (function) {
			function->load_time = make_load_time(dump, timestamp_ns);
			handle_function(context, function);
		}
	}
}

void jitdump_free(struct jitdump *dump)
{
	map_free(&dump->functions_by_index);
	map_free(&dump->pending_lines_by_address);
}
