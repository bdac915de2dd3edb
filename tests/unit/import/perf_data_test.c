/* Tests the perf.data importer on synthetic files in every supported layout. */
#include <sys/mman.h>
#include <zstd.h>

#include "base/file.h"
#include "import/importer.h"
#include "perf_data/header.h"
#include "profile/validate.h"
#include "support/records.h"
#include "support/test.h"

constexpr size_t SAMPLE_COUNT = 60;
constexpr size_t FILE_HEADER_SIZE = 104;
constexpr size_t UNKNOWN_FEATURE_BIT = 200;
constexpr uint64_t CODE_ADDRESS = 0x10000;

static void put_attr(struct record_builder *builder, uint32_t size)
{
	size_t end_offset = builder->bytes.count + size;
	bool is_big_endian = builder->needs_byte_swap != HOST_IS_BIG_ENDIAN;

	record_put_u32(builder, PERF_TYPE_SOFTWARE);
	record_put_u32(builder, size);
	record_put_u64(builder, PERF_COUNT_SW_CPU_CLOCK);
	record_put_u64(builder, 1000);
	record_put_u64(builder,
		       PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN);
	vec_grow_zeroed(&builder->bytes, end_offset);
	builder->bytes.items[end_offset - size + ATTR_FLAGS_OFFSET + ATTR_SAMPLE_ID_ALL / 8] =
		is_big_endian ? 0x20 : 0x04;
}

/*
 * Appends the samples of two ring buffers in overlapping rounds, and one record of an unknown type.
 */
static void put_records(struct record_builder *builder)
{
	for (uint64_t index = 0; index < SAMPLE_COUNT; index++) {
		record_begin(builder, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
		record_put_u64(builder, CODE_ADDRESS);
		record_put_u64(builder, bits_pack_u32_pair(9, 9));
		record_put_u64(builder, 100 + (index ^ 5));
		record_put_callchain(builder, WORDS(PERF_CONTEXT_USER, CODE_ADDRESS, UINT64_MAX,
						    CODE_ADDRESS + (index ^ 5) * 4));
		record_end(builder);
		if (index % 12 == 11) {
			record_begin(builder, index == 11 ? 1000 : RECORD_FINISHED_ROUND, 0);
			record_end(builder);
		}
	}
}

/* Appends the compressed records in fragments whose boundaries fall inside records. */
static void put_compressed(struct record_builder *builder, uint32_t type)
{
	struct record_builder uncompressed = { .needs_byte_swap = builder->needs_byte_swap };
	uint8_t compressed[4096];

	put_records(&uncompressed);
	size_t size = ZSTD_compress(compressed, sizeof(compressed), uncompressed.bytes.items,
				    uncompressed.bytes.count, 1);
	vec_free(&uncompressed.bytes);
	for (size_t offset = 0, fragment_size; offset < size; offset += fragment_size) {
		fragment_size = MIN(size - offset, 61);
		record_begin(builder, type, 0);
		if (type == RECORD_COMPRESSED2)
			record_put_u64(builder, fragment_size);
		vec_append(&builder->bytes, compressed + offset, fragment_size);
		if (type == RECORD_COMPRESSED2)
			vec_grow_zeroed(&builder->bytes, ALIGN_UP(builder->bytes.count, 8));
		record_end(builder);
	}
}

struct file_layout {
	bool needs_byte_swap, is_stream;
	uint32_t attr_size, compression;
};

static byte_vec make_recording(struct file_layout layout)
{
	struct record_builder record_builder = { .needs_byte_swap = layout.needs_byte_swap };
	struct record_builder builder = { .needs_byte_swap = layout.needs_byte_swap };

	if (layout.compression)
		put_compressed(&record_builder, layout.compression);
	else
		put_records(&record_builder);

	AUTO_VEC(byte_vec) records = record_builder.bytes;

	record_put_u64(&builder, 0x32454c4946524550);
	record_put_u64(&builder, layout.is_stream ? PIPE_HEADER_SIZE : FILE_HEADER_SIZE);
	if (layout.is_stream) {
		record_begin(&builder, RECORD_ATTR, 0);
		put_attr(&builder, layout.attr_size);
		record_end(&builder);
		vec_append(&builder.bytes, records.items, records.count);
		return builder.bytes;
	}

	uint64_t attr_entry_size = layout.attr_size + 16;
	uint64_t data_offset = FILE_HEADER_SIZE + attr_entry_size;
	const uint64_t header[] = { attr_entry_size,
				    FILE_HEADER_SIZE,
				    attr_entry_size,
				    data_offset,
				    records.count,
				    0,
				    0,
				    BIT(FEATURE_HOST),
				    0,
				    0,
				    BIT(UNKNOWN_FEATURE_BIT % 64) };
	for (size_t index = 0; index < ARRAY_SIZE(header); index++)
		record_put_u64(&builder, header[index]);
	put_attr(&builder, layout.attr_size);
	vec_grow_zeroed(&builder.bytes, data_offset);
	vec_append(&builder.bytes, records.items, records.count);
	for (int feature = 0; feature < 2; feature++) {
		record_put_u64(&builder, data_offset + records.count + 32);
		record_put_u64(&builder, 12);
	}
	record_put_u32(&builder, 8);
	record_put_string(&builder, "example");
	return builder.bytes;
}

static struct error *import_bytes(const uint8_t *bytes, size_t size, bool use_pipe,
				  struct profile *profile, bool *has_warning)
{
	int fds[2] = { -1, -1 };
	size_t head_size = use_pipe ? MIN(size, PIPE_HEADER_SIZE) : 0;
	struct error *warning = nullptr;

	if (use_pipe) {
		assert_int_equal(pipe(fds), 0);
	} else {
		fds[0] = memfd_create("test", 0);
		fds[1] = dup(fds[0]);
	}
	assert_ok(file_write_all(fds[1], bytes + head_size, size - head_size));
	close(fds[1]);

	struct error *error = perf_data_import(
		(struct perf_data_source){ .fd = fds[0], .head = bytes, .head_size = head_size },
		&(struct import_options){}, profile, &warning);
	close(fds[0]);
	if (!error)
		assert_ok(profile_validate(profile));
	*has_warning = warning != nullptr;
	error_free(warning);
	return error;
}

static struct file_layout get_layout(unsigned layout_index)
{
	static const uint32_t attr_sizes[] = { 64, 128, 200 };
	static const uint32_t compression_types[] = { 0, RECORD_COMPRESSED, RECORD_COMPRESSED2 };

	return (struct file_layout){
		.needs_byte_swap = layout_index & 1,
		.is_stream = layout_index & 2,
		.attr_size = attr_sizes[layout_index / 4 % 3],
		.compression = compression_types[layout_index / 12 % 3],
	};
}

TEST(every_file_layout_gives_same_samples_in_timestamp_order)
{
	for (unsigned layout_index = 0; layout_index < 72; layout_index++) {
		AUTO_VEC(byte_vec) bytes = make_recording(get_layout(layout_index));
		AUTO_PROFILE struct profile *profile = profile_create();
		const struct sample_table *samples = &profile->samples;
		bool has_warning;

		assert_ok(import_bytes(bytes.items, bytes.count, layout_index >= 36, profile,
				       &has_warning));
		assert_false(has_warning);
		assert_int_equal(samples->row_count, SAMPLE_COUNT);
		assert_int_equal(profile->stats[RECORDING_STAT_UNKNOWN_RECORDS], 1);
		assert_int_equal(profile->stats[RECORDING_STAT_UNKNOWN_FEATURES],
				 !get_layout(layout_index).is_stream);
		for (size_t row = 0; row < SAMPLE_COUNT; row++) {
			const struct stack_node *nodes = profile->nodes.items;
			const struct stack_node *invalid_node =
				&nodes[nodes[samples->stack[row]].parent];

			assert_true(!row ||
				    samples->timestamp_ns[row] > samples->timestamp_ns[row - 1]);
			assert_int_equal(profile->locations.items[invalid_node->location].kind,
					 LOCATION_INVALID);
			assert_int_equal(
				profile->locations.items[nodes[invalid_node->parent].location]
					.offset,
				CODE_ADDRESS + (samples->timestamp_ns[row] - 100) * 4);
		}
	}
}

TEST(truncated_file_gives_complete_samples_and_warning)
{
	AUTO_VEC(byte_vec) bytes = make_recording(get_layout(0));
	size_t previous_row_count = 0;

	for (size_t size = 0; size < bytes.count; size += 7) {
		AUTO_PROFILE struct profile *profile = profile_create();
		bool has_warning;
		struct error *error = import_bytes(bytes.items, size, false, profile, &has_warning);

		assert_true(error || has_warning);
		assert_true(profile->samples.row_count >= previous_row_count);
		previous_row_count = profile->samples.row_count;
		error_free(error);
	}
	assert_int_equal(previous_row_count, SAMPLE_COUNT);
}

TEST(mutated_input_gives_error_or_valid_profile)
{
	uint64_t rng_state = 3;
	size_t success_count = 0;

	for (unsigned round = 0; round < 1500; round++) {
		AUTO_VEC(byte_vec) bytes = make_recording(get_layout(round));
		AUTO_PROFILE struct profile *profile = profile_create();
		bool has_warning;

		for (int mutation = 0; mutation < 3; mutation++)
			bytes.items[random_get_below(&rng_state, mutation ? bytes.count : 300)] =
				random_get_u64(&rng_state);

		struct error *error =
			import_bytes(bytes.items, bytes.count, round & 64, profile, &has_warning);
		if (!error)
			success_count++;
		error_free(error);
	}
	assert_true(success_count > 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_file_layout_gives_same_samples_in_timestamp_order),
		cmocka_unit_test(truncated_file_gives_complete_samples_and_warning),
		cmocka_unit_test(mutated_input_gives_error_or_valid_profile),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
