/* Streams a file through libarchive's raw format into a memory file, within expansion limits. */
#include "base/decompress.h"

#include <archive.h>
#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/dynamic_library.h"
#include "base/file.h"
#include "base/string_view.h"

#define LIBARCHIVE_FUNCTIONS(X)              \
	X(archive_error_string)              \
	X(archive_filter_bytes)              \
	X(archive_filter_code)               \
	X(archive_filter_count)              \
	X(archive_read_data_block)           \
	X(archive_read_free)                 \
	X(archive_read_new)                  \
	X(archive_read_next_header)          \
	X(archive_read_open)                 \
	X(archive_read_support_filter_gzip)  \
	X(archive_read_support_filter_xz)    \
	X(archive_read_support_filter_zstd)  \
	X(archive_read_support_format_empty) \
	X(archive_read_support_format_raw)

/*
 * The limits on the compression ratio of more than DECOMPRESS_ALLOWANCE_BYTES. DEFLATE's matches
 * are short, so the same data reaches a lower ratio with gzip than with zstd or xz.
 */
constexpr uint64_t MAX_GZIP_RATIO = 256;
constexpr uint64_t MAX_RATIO = 4096;
constexpr uint64_t MAX_DECOMPRESSED_BYTES = 16 * GIB;
constexpr size_t READ_SIZE = 64 * KIB;
/* The CRC-32 and the size of a gzip member's data. */
constexpr size_t GZIP_TRAILER_SIZE = 8;

struct decompressor {
	struct {
		LIBARCHIVE_FUNCTIONS(DYNAMIC_LIBRARY_POINTER)
	} library;
	struct archive *archive;
	int input_fd, read_errno;
	const byte_vec *unread_head; /* nullptr once libarchive has received it */
	uint8_t *buffer;
	uint8_t last_input_bytes[GZIP_TRAILER_SIZE];
	uint64_t output_size;
};

size_t decompress_get_stem_length(const char *path)
{
	struct string_view stem = string_view_from_string(path);

	for (size_t index = 1; index < ARRAY_SIZE(COMPRESSION_SUFFIXES); index++) {
		if (string_view_remove_suffix(&stem, COMPRESSION_SUFFIXES[index]))
			break;
	}
	return string_view_get_length(stem);
}

bool decompress_has_magic(const void *head, size_t size)
{
	if (size < sizeof(uint32_t))
		return false;

	uint32_t magic = bytes_load_u32(head, HOST_IS_BIG_ENDIAN);
	bool is_gzip = (magic & 0xffffff) == 0x088b1f;
	/* pzstd starts its output with a skippable frame. */
	bool is_zstd = magic == 0xfd2fb528 || (magic & ~0xfU) == 0x184d2a50;
	bool is_xz = magic == 0x587a37fd;

	return is_gzip || is_zstd || is_xz;
}

static la_ssize_t read_input(struct archive *, void *context, const void **ret_bytes)
{
	struct decompressor *decompressor = context;
	const byte_vec *head = MOVE_POINTER(decompressor->unread_head);
	const uint8_t *bytes = decompressor->buffer;
	ssize_t size;

	if (head && head->count) {
		bytes = head->items;
		size = head->count;
	} else {
		size = TEMP_FAILURE_RETRY(
			read(decompressor->input_fd, decompressor->buffer, READ_SIZE));
	}
	if (size < 0) {
		decompressor->read_errno = errno;
		return -1;
	}

	uint8_t *last_bytes = decompressor->last_input_bytes;
	size_t new_size = MIN((size_t)size, GZIP_TRAILER_SIZE);
	size_t retained_size = GZIP_TRAILER_SIZE - new_size;

	memmove(last_bytes, last_bytes + new_size, retained_size);
	memcpy(last_bytes + retained_size, bytes + size - new_size, new_size);
	*ret_bytes = bytes;
	return size;
}

static struct error *create_library_error(const struct decompressor *decompressor)
{
	if (decompressor->read_errno)
		return error_from_errno(decompressor->read_errno, "cannot read");
	return error_create("the compressed data is truncated or corrupt: %s",
			    decompressor->library.archive_error_string(decompressor->archive)
				    ?: "unexpected end of file");
}

static struct error *open_archive(struct decompressor *decompressor, bool *ret_is_empty)
{
	auto library = &decompressor->library;
	struct archive *archive = decompressor->archive;
	struct archive_entry *entry;

	/* Any status but ARCHIVE_OK means that libarchive would run an external program. */
	if (library->archive_read_support_filter_gzip(archive) ||
	    library->archive_read_support_filter_zstd(archive) ||
	    library->archive_read_support_filter_xz(archive))
		return error_create("libarchive was built without gzip, zstd or xz");
	if (library->archive_read_support_format_raw(archive) ||
	    library->archive_read_support_format_empty(archive) ||
	    library->archive_read_open(archive, decompressor, nullptr, read_input, nullptr))
		return create_library_error(decompressor);

	int status = library->archive_read_next_header(archive, &entry);

	*ret_is_empty = status == ARCHIVE_EOF;
	return status == ARCHIVE_OK || *ret_is_empty ? nullptr : create_library_error(decompressor);
}

/* Returns whether the input is compressed once, with gzip. The last filter is the input itself. */
static bool is_gzip_only(const struct decompressor *decompressor)
{
	return decompressor->library.archive_filter_count(decompressor->archive) == 2 &&
	       decompressor->library.archive_filter_code(decompressor->archive, 0) ==
		       ARCHIVE_FILTER_GZIP;
}

static uint64_t get_consumed_size(const struct decompressor *decompressor)
{
	return decompressor->library.archive_filter_bytes(decompressor->archive, -1);
}

static struct error *check_expansion(const struct decompressor *decompressor)
{
	uint64_t max_ratio = is_gzip_only(decompressor) ? MAX_GZIP_RATIO : MAX_RATIO;
	uint64_t limit_bytes = CLAMP(max_ratio * get_consumed_size(decompressor),
				     DECOMPRESS_ALLOWANCE_BYTES, MAX_DECOMPRESSED_BYTES);

	if (decompressor->output_size <= limit_bytes)
		return nullptr;
	return error_create("the compressed data expands past the limit of %" PRIu64
			    " MiB (%" PRIu64 " times its size, at least 256 MiB and at most "
			    "16 GiB): if you trust the file, decompress it first",
			    (uint64_t)(limit_bytes / MIB), max_ratio);
}

/* libarchive skips the trailers of gzip members. Only the last one is at a known offset. */
static struct error *verify_gzip_trailer(const struct decompressor *decompressor, int output_fd)
{
	struct cursor trailer = cursor_create(decompressor->last_input_bytes, GZIP_TRAILER_SIZE,
					      HOST_IS_BIG_ENDIAN);
	uint32_t expected_crc = cursor_read_u32(&trailer);
	/* The trailer holds the size modulo 2^32. */
	uint64_t member_size = cursor_read_u32(&trailer);

	for (uint64_t end = decompressor->output_size; member_size <= end; member_size += BIT(32)) {
		uint32_t crc = 0;
		ssize_t read_size;

		for (uint64_t offset = end - member_size;
		     (read_size = pread(output_fd, decompressor->buffer, READ_SIZE, offset)) > 0;
		     offset += read_size)
			crc = libdeflate_crc32(crc, decompressor->buffer, read_size);
		if (crc == expected_crc)
			return nullptr;
	}
	return error_create("the gzip data is corrupt, or other data follows it: CRC-32 mismatch");
}

static struct error *check_output_head(int output_fd, check_head_fn *check_head)
{
	AUTO(file_unmap) struct mapped_file output = {};

	TRY(file_map(output_fd, &output));
	return check_head(output.bytes, MIN(output.size, FILE_HEAD_SIZE));
}

static struct error *copy_data(struct decompressor *decompressor, check_head_fn *check_head,
			       int output_fd, struct error **ret_warning)
{
	for (;;) {
		const void *block;
		size_t size;
		la_int64_t offset;
		int status = decompressor->library.archive_read_data_block(decompressor->archive,
									   &block, &size, &offset);

		if (status == ARCHIVE_EOF)
			break;
		if (status != ARCHIVE_OK) {
			*ret_warning = create_library_error(decompressor);
			return decompressor->output_size ? nullptr : MOVE_POINTER(*ret_warning);
		}
		decompressor->output_size += size;
		TRY(check_expansion(decompressor));
		TRY(file_write_all(output_fd, block, size));
		if (check_head && decompressor->output_size >= FILE_HEAD_SIZE)
			TRY(check_output_head(output_fd, MOVE_POINTER(check_head)));
	}
	return is_gzip_only(decompressor) ? verify_gzip_trailer(decompressor, output_fd) : nullptr;
}

/* The compressors preserve the modification time, which dates a perf.data recording. */
static void copy_modification_time(int input_fd, int output_fd)
{
	struct stat status;

	if (fstat(input_fd, &status) == 0 && S_ISREG(status.st_mode))
		futimens(output_fd, (struct timespec[]){ status.st_atim, status.st_mtim });
}

struct error *decompress_file(int input_fd, const byte_vec *head, check_head_fn *check_head,
			      struct decompressed_file *ret)
{
	AUTO_FREE uint8_t *buffer = xmalloc(READ_SIZE);
	struct decompressor decompressor = {
		.input_fd = input_fd,
		.unread_head = head,
		.buffer = buffer,
	};
	AUTO_CLOSE int output_fd = memfd_create("decompressed", MFD_CLOEXEC);

	*ret = (struct decompressed_file){ .fd = -1 };
	if (output_fd < 0)
		return error_from_errno(errno, "cannot create a file for the decompressed data");
	TRY(dynamic_library_load("libarchive.so.13", "libarchive13",
				 LIBARCHIVE_FUNCTIONS(DYNAMIC_LIBRARY_NAME),
				 &decompressor.library));
	decompressor.archive = check_allocation(decompressor.library.archive_read_new());

	bool is_empty = false;
	struct error *error = open_archive(&decompressor, &is_empty);

	if (!error && !is_empty)
		error = copy_data(&decompressor, check_head, output_fd, &ret->warning);
	ret->compressed_size = get_consumed_size(&decompressor);
	decompressor.library.archive_read_free(decompressor.archive);
	TRY(error);
	copy_modification_time(input_fd, output_fd);
	lseek(output_fd, 0, SEEK_SET);
	ret->fd = MOVE_FD(output_fd);
	return nullptr;
}
