/* Encodes and decodes code snapshots. */
#include "profile_file/codec.h"

struct column_batch *code_snapshots_encode(const code_snapshot_vec *snapshots)
{
	struct column_batch *batch = column_batch_create();

	vec_foreach(snapshot, snapshots) {
		column_batch_write_varint(batch, COLUMN_CODE, snapshot->image);
		column_batch_write_string(batch, COLUMN_CODE, snapshot->arch->name);
		column_batch_write_varint(batch, COLUMN_CODE, snapshot->start);
		column_batch_write_varint(batch, COLUMN_CODE, snapshot->size);
		vec_append(&batch->bytes[COLUMN_CODE], snapshot->bytes, snapshot->size);
	}
	return batch;
}

bool code_snapshots_decode(code_snapshot_vec *snapshots, struct column_reader *reader,
			   size_t image_count)
{
	while (column_reader_get_remaining(reader, COLUMN_CODE)) {
		uint64_t image = column_reader_read_varint(reader, COLUMN_CODE);
		const char *arch_name = column_reader_read_string(reader, COLUMN_CODE);
		uint64_t start = column_reader_read_varint(reader, COLUMN_CODE);
		uint64_t size = column_reader_read_varint(reader, COLUMN_CODE);
		const void *bytes = cursor_read_bytes(&reader->bytes[COLUMN_CODE], size);

		if (!bytes || !size || image >= image_count ||
		    snapshots->count == MAX_CODE_SNAPSHOT_COUNT)
			return false;

		struct code_snapshot snapshot = {
			.start = start,
			.size = size,
			.image = image,
			.arch = arch_find_by_name(arch_name),
			.bytes = xmemdup(bytes, size),
		};
		vec_push(snapshots, snapshot);
	}
	return true;
}
