/* Tests that the reader recovers what the writer wrote, and how it handles corrupt files. */
#include <sys/mman.h>
#include <zstd.h>

#include "base/file.h"
#include "profile/validate.h"
#include "profile_file/codec.h"
#include "profile_file/reader.h"
#include "profile_file/writer.h"
#include "support/profiles.h"
#include "support/test.h"
#include "symbolize/resolver.h"

/* A file written in batches as a recorder does, with the rows that a reader must find in it. */
struct recording {
	uint64_t rng_state, timestamp_ns;
	struct profile *profile;
	VEC(struct sample_row) rows;
	byte_vec file;
};

static void free_recording(struct recording *recording)
{
	profile_destroy(recording->profile);
	vec_free(&recording->rows);
	vec_free(&recording->file);
}
#define AUTO_RECORDING AUTO(free_recording)

/* Returns a random value whose bit length is roughly uniform from 1 to 64. */
static uint64_t generate_value(uint64_t *rng_state)
{
	unsigned shift = random_get_below(rng_state, 64);

	return random_get_u64(rng_state) >> shift;
}

static void set_random_symbols(struct recording *recording, uint32_t id)
{
	static const char *const strings[] = { "", "main", "_Z1fi", "a.c", "größe", "\033;\xff" };
	const struct location *location = &recording->profile->locations.items[id];
	struct symbol_frame frames[3];
	struct symbol_info symbol = {
		.status = SYMBOL_STATUS_NAMED,
		.start = location->offset & ~0xffULL,
		.size = 0x100,
		.bias = 0x400000,
		.frames = frames,
		.frame_count = 1 + random_get_below(&recording->rng_state, ARRAY_SIZE(frames)),
	};

	for (size_t index = 0; index < ARRAY_SIZE(frames); index++)
		frames[index] = (struct symbol_frame){
			.name = strings[random_get_below(&recording->rng_state, 6)],
			.file = strings[random_get_below(&recording->rng_state, 6)],
			.line = generate_value(&recording->rng_state),
		};
	if (!random_get_below(&recording->rng_state, 8)) {
		symbol.status = SYMBOL_STATUS_STRIPPED + random_get_below(&recording->rng_state, 6);
		symbol.start = generate_value(&recording->rng_state);
		symbol.size = generate_value(&recording->rng_state);
		symbol.bias = generate_value(&recording->rng_state);
	}
	profile_symbols_set_from_info(recording->profile->symbols, id, location->image, &symbol);
}

static uint32_t add_random_location(struct recording *recording)
{
	bool is_outlier = !random_get_below(&recording->rng_state, 10);
	struct location location = {
		.offset = is_outlier ? generate_value(&recording->rng_state)
				     : 40 * random_get_below(&recording->rng_state, 30),
		.image = random_get_below(&recording->rng_state,
					  is_outlier ? recording->profile->images.count : 2),
		.kind = is_outlier ? random_get_below(&recording->rng_state, LOCATION_KIND_COUNT)
				   : LOCATION_RETURN,
	};

	return profile_intern_location(recording->profile, location);
}

static uint32_t add_random_stack(struct recording *recording)
{
	uint32_t stack = random_get_below(&recording->rng_state, recording->profile->nodes.count);

	if (stack_is_root(stack))
		stack %= STACK_TERMINATION_COUNT;
	for (uint64_t remaining = random_get_below(&recording->rng_state, 4); remaining;
	     remaining--)
		stack = profile_intern_node(recording->profile, stack,
					    add_random_location(recording));
	return stack;
}

static void add_batch(struct recording *recording, size_t sample_count)
{
	struct profile *profile = recording->profile;

	profile_add_image(profile,
			  (struct profile_image){
				  .path = "/late",
				  .kind = IMAGE_ELF,
				  .build_id = build_id_from_bytes(&recording->rng_state, 8),
			  });
	profile->header[HEADER_COMMAND] = "make -j";
	profile->stats[random_get_below(&recording->rng_state, RECORDING_STAT_COUNT)] =
		generate_value(&recording->rng_state);
	while (sample_count--) {
		recording->timestamp_ns += generate_value(&recording->rng_state) >> 20;
		profile->end_timestamp_ns = recording->timestamp_ns;

		struct profile_thread thread = {
			.comm = "worker",
			.pid = 7,
			.tid = random_get_below(&recording->rng_state, 4) - 1,
		};
		struct sample_row row = {
			.timestamp_ns = recording->timestamp_ns,
			.weight = generate_value(&recording->rng_state),
			.stack = add_random_stack(recording),
			.thread = profile_intern_thread(profile, thread),
			.cpu = random_get_below(&recording->rng_state, 4) - 1,
			.event = random_get_below(&recording->rng_state, profile->events.count),
		};

		profile_add_sample(profile, &row);
		vec_push(&recording->rows, row);
		if (!random_get_below(&recording->rng_state, 10)) {
			uint64_t sample =
				random_get_below(&recording->rng_state, recording->rows.count);

			recording->rows.items[sample].stack = add_random_stack(recording);
			profile_update_sample_stack(profile, sample, &recording->rows.items[sample],
						    recording->rows.items[sample].stack);
			add_random_location(recording); /* may belong to no stack */
		}
	}
}

static byte_vec read_file_bytes(int file_fd)
{
	byte_vec bytes = {};

	lseek(file_fd, 0, SEEK_SET);
	assert_ok(file_read_to_end(file_fd, GIB, &bytes));
	return bytes;
}

typedef void mutate_batch_fn(struct recording *recording, struct column_batch *batch);

static struct recording create_recording(uint64_t rng_state, size_t batch_count,
					 size_t sample_count, mutate_batch_fn *mutate_batch)
{
	struct recording recording = { .rng_state = rng_state, .profile = test_profile_create() };
	struct profile *profile = recording.profile;
	AUTO_CLOSE int file_fd = memfd_create("profile", 0);
	struct profile_writer *writer = profile_writer_create(file_fd);
	struct sample_encoder *sample_encoder = sample_encoder_create();
	struct symbol_encoder *symbol_encoder = symbol_encoder_create();

	profile_add_event(profile, (struct profile_event){
					   .name = "cycles",
					   .period = 0,
					   .flags = PROFILE_EVENT_FLAG_STACKS,
				   });
	while (batch_count--) {
		add_batch(&recording, sample_count);
		for (uint32_t id = 0; id < profile->locations.count; id++) {
			if (id >= profile->symbols->spans.count ||
			    !random_get_below(&recording.rng_state, 10))
				set_random_symbols(&recording, id);
		}

		struct column_batch *batches[] = {
			sample_encoder_encode(sample_encoder, profile),
			symbol_encoder_encode(symbol_encoder, profile->symbols,
					      profile->locations.items),
		};
		for (size_t index = 0; index < ARRAY_SIZE(batches); index++) {
			if (mutate_batch)
				mutate_batch(&recording, batches[index]);
			assert_ok(profile_writer_write_batch(writer, batches[index]));
		}
		profile_drop_samples(profile, profile->samples.row_count);
		profile->stack_updates.count = 0;
	}
	assert_ok(profile_writer_finish(writer));
	recording.file = read_file_bytes(file_fd);
	assert_int_equal(profile_writer_get_size(writer), recording.file.count);
	symbol_encoder_destroy(symbol_encoder);
	sample_encoder_destroy(sample_encoder);
	profile_writer_destroy(writer);
	return recording;
}

static void assert_same_symbols(const struct profile_symbols *expected,
				const struct profile_symbols *actual, uint32_t location)
{
	size_t count, actual_count;
	const struct source_frame *expected_frame =
		profile_symbols_get_frames(expected, location, &count);
	const struct source_frame *actual_frame =
		profile_symbols_get_frames(actual, location, &actual_count);

	assert_int_equal(count, actual_count);
	for (; count--; expected_frame++, actual_frame++) {
		struct function expected_function =
			expected->functions.items[expected_frame->function];
		struct function actual_function = actual->functions.items[actual_frame->function];

		assert_true(expected_function.start == actual_function.start &&
			    expected_function.size == actual_function.size &&
			    expected_function.bias == actual_function.bias &&
			    expected_function.image == actual_function.image &&
			    expected_function.status == actual_function.status &&
			    expected_frame->line == actual_frame->line);
		assert_string_equal(string_table_get(&expected->strings, expected_function.name),
				    string_table_get(&actual->strings, actual_function.name));
		assert_string_equal(string_table_get(&expected->strings, expected_frame->file),
				    string_table_get(&actual->strings, actual_frame->file));
	}
}

#define assert_same_items(expected, actual)                    \
	(assert_int_equal((expected).count, (actual).count),   \
	 assert_memory_equal((expected).items, (actual).items, \
			     (expected).count * sizeof(*(expected).items)))

static void assert_same_tables(const struct profile *expected, const struct profile *actual)
{
	assert_string_equal(expected->header[HEADER_COMMAND], actual->header[HEADER_COMMAND]);
	assert_int_equal(expected->end_timestamp_ns, actual->end_timestamp_ns);
	assert_memory_equal(expected->stats, actual->stats, sizeof(expected->stats));
	assert_same_items(expected->nodes, actual->nodes);
	assert_same_items(expected->locations, actual->locations);
	assert_int_equal(expected->events.count, actual->events.count);
	assert_int_equal(expected->events.items[0].period, actual->events.items[0].period);
	for (size_t id = 0; id < expected->images.count; id++) {
		assert_string_equal(expected->images.items[id].path, actual->images.items[id].path);
		assert_memory_equal(&expected->images.items[id].build_id,
				    &actual->images.items[id].build_id, sizeof(struct build_id));
	}
	for (size_t id = 0; id < expected->threads.count; id++) {
		assert_string_equal(expected->threads.items[id].comm,
				    actual->threads.items[id].comm);
		assert_int_equal(expected->threads.items[id].tid, actual->threads.items[id].tid);
	}
	for (size_t id = 0; id < expected->locations.count; id++)
		assert_same_symbols(expected->symbols, actual->symbols, id);
}

static struct profile *load_complete_file(const byte_vec *file)
{
	struct profile *profile = profile_create();
	struct error *warning;

	assert_ok(profile_file_read(file->items, file->count, profile, &warning));
	assert_ok(warning);
	assert_ok(profile_validate(profile));
	return profile;
}

static struct profile *write_and_load(const struct profile *profile)
{
	AUTO_CLOSE int file_fd = memfd_create("profile", 0);

	assert_ok(profile_file_write(profile, file_fd));
	AUTO_VEC(byte_vec) file = read_file_bytes(file_fd);
	return load_complete_file(&file);
}

TEST(batches_stack_updates_and_replaced_symbols_survive_round_trip)
{
	for (uint64_t rng_state = 0; rng_state < 20; rng_state++) {
		AUTO_RECORDING struct recording recording =
			create_recording(rng_state, 1 + rng_state % 6, 1 + 30 * rng_state, nullptr);
		AUTO_PROFILE struct profile *first = load_complete_file(&recording.file);
		AUTO_PROFILE struct profile *second = write_and_load(first);
		const struct sample_table *samples = &second->samples;

		assert_same_tables(recording.profile, second);
		assert_int_equal(samples->row_count, recording.rows.count);
		for (size_t index = 0; index < samples->row_count; index++) {
			struct sample_row row = recording.rows.items[index];

			assert_true(samples->timestamp_ns[index] == row.timestamp_ns &&
				    samples->weight[index] == row.weight &&
				    samples->stack[index] == row.stack &&
				    samples->thread[index] == row.thread &&
				    samples->cpu[index] == row.cpu &&
				    samples->event[index] == row.event);
		}
	}
}

TEST(large_profile_loads_in_timestamp_order_with_sample_counts)
{
	constexpr size_t ROW_COUNT = 300000;
	AUTO_PROFILE struct profile *profile = test_profile_create();

	test_profile_add_samples(profile, "a", STACK_TERMINATION_ROOT, 0, 0);
	for (uint64_t index = ROW_COUNT; index; index--)
		profile_add_aggregated_sample(profile,
					      &(struct sample_row){ .timestamp_ns = index }, index);

	AUTO_PROFILE struct profile *loaded = write_and_load(profile);
	assert_int_equal(loaded->samples.row_count, ROW_COUNT);
	for (size_t index = 0; index < ROW_COUNT; index++)
		assert_int_equal(sample_table_get_sample_count(&loaded->samples, index), index + 1);
}

/* Reads the first `size` bytes of the file, and returns the number of samples in them. */
static size_t read_corrupt_file(const struct recording *recording, size_t size,
				bool expects_diagnostic)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_FREE void *exact_size_copy = xmemdup(recording->file.items, size);
	struct error *warning;
	struct error *error = profile_file_read(exact_size_copy, size, profile, &warning);
	size_t count = error ? 0 : profile->samples.row_count;

	assert_true(error || warning || !expects_diagnostic);
	if (!error)
		assert_ok(profile_validate(profile));
	for (size_t index = 0; index < count && expects_diagnostic; index++)
		assert_int_equal(profile->samples.timestamp_ns[index],
				 recording->rows.items[index].timestamp_ns);
	error_free(error);
	error_free(warning);
	return count;
}

TEST(file_truncated_at_any_byte_gives_complete_chunks_and_diagnostic)
{
	AUTO_RECORDING struct recording recording = create_recording(1, 3, 10, nullptr);
	size_t count = 0;

	for (size_t size = 0; size < recording.file.count; size++) {
		size_t row_count = read_corrupt_file(&recording, size, true);

		assert_true(row_count == count || row_count == count + 10);
		count = row_count;
	}
	assert_int_equal(count, 30);
}

TEST(corruption_of_any_byte_is_detected)
{
	AUTO_RECORDING struct recording recording = create_recording(2, 3, 10, nullptr);

	for (size_t index = 0; index < recording.file.count; index++) {
		uint8_t xor_mask = 1 + random_get_below(&recording.rng_state, 255);

		recording.file.items[index] ^= xor_mask;
		read_corrupt_file(&recording, recording.file.count, true);
		recording.file.items[index] ^= xor_mask;
	}
}

static void mutate_random_column(struct recording *recording, struct column_batch *batch)
{
	byte_vec *column = &batch->bytes[random_get_below(&recording->rng_state, COLUMN_COUNT)];

	if (column->count)
		column->items[random_get_below(&recording->rng_state, column->count)] =
			generate_value(&recording->rng_state) >> 24;
}

TEST(mutated_columns_with_valid_checksums_give_error_or_valid_profile)
{
	for (uint64_t rng_state = 0; rng_state < 1500; rng_state++) {
		AUTO_RECORDING struct recording recording =
			create_recording(rng_state, 2, 8, mutate_random_column);

		read_corrupt_file(&recording, recording.file.count, false);
	}
}

static void assert_read_fails(const byte_vec *file, const char *expected_message)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	struct error *warning;

	assert_error(profile_file_read(file->items, file->count, profile, &warning),
		     expected_message);
}

/* The writer produces no such file, so the test builds its only chunk. */
TEST(decompression_bomb_is_rejected)
{
	constexpr uint32_t BATCH_SIZE = 80 * MIB;
	AUTO_FREE void *batch = xcalloc(BATCH_SIZE, 1);
	uint8_t stored_bytes[16 * KIB];
	size_t stored_size =
		ZSTD_compress(stored_bytes, sizeof(stored_bytes), batch, BATCH_SIZE, 1);
	AUTO_VEC(byte_vec) file = {};

	assert_false(ZSTD_isError(stored_size));

	struct chunk_header header = {
		.stored_size = htole32(stored_size),
		.batch_size = htole32(BATCH_SIZE),
		.checksum =
			htole64(chunk_compute_checksum(0, stored_bytes, stored_size, BATCH_SIZE)),
	};
	uint32_t version = htole32(FILE_VERSION);

	vec_append(&file, FILE_MAGIC, FILE_MAGIC_SIZE);
	vec_append(&file, &version, sizeof(version));
	vec_append(&file, &header, sizeof(header));
	vec_append(&file, stored_bytes, stored_size);
	assert_read_fails(&file, "expands past the limit");
}

TEST(newer_format_version_is_rejected)
{
	AUTO_RECORDING struct recording recording = create_recording(3, 1, 1, nullptr);

	recording.file.items[FILE_MAGIC_SIZE]++;
	assert_read_fails(&recording.file, "use a newer sonde");
}

TEST(profile_without_samples_survives_round_trip)
{
	AUTO_PROFILE struct profile *profile = test_profile_create();
	AUTO_PROFILE struct profile *loaded = write_and_load(profile);

	assert_int_equal(loaded->samples.row_count, 0);
	assert_int_equal(loaded->images.count, profile->images.count);
	assert_string_equal(loaded->events.items[0].name, "cpu-clock");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(batches_stack_updates_and_replaced_symbols_survive_round_trip),
		cmocka_unit_test(large_profile_loads_in_timestamp_order_with_sample_counts),
		cmocka_unit_test(file_truncated_at_any_byte_gives_complete_chunks_and_diagnostic),
		cmocka_unit_test(corruption_of_any_byte_is_detected),
		cmocka_unit_test(mutated_columns_with_valid_checksums_give_error_or_valid_profile),
		cmocka_unit_test(decompression_bomb_is_rejected),
		cmocka_unit_test(newer_format_version_is_rejected),
		cmocka_unit_test(profile_without_samples_survives_round_trip),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
