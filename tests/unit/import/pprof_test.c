/* Tests the importer of pprof profiles. */
#include "import/pprof_message.h"
#include "support/importers.h"
#include "support/test.h"

constexpr size_t MAX_MESSAGE_BYTES = 512;

#define MESSAGE_BASE(name) .base = PROTOBUF_C_MESSAGE_INIT(&pprof__##name##__descriptor)

/* Packs a profile with one sample of `cpu_ns` into `output`, and returns its size. */
static size_t pack_profile(int64_t cpu_ns, uint8_t output[MAX_MESSAGE_BYTES])
{
	char *strings[] = {
		"", "samples", "count", "cpu", "nanoseconds", "/app", "f", "g", "ab01"
	};
	Pprof__ValueType count_type = { MESSAGE_BASE(value_type), .type = 1, .unit = 2 };
	Pprof__ValueType cpu_type = { MESSAGE_BASE(value_type), .type = 3, .unit = 4 };
	Pprof__Mapping mapping = {
		MESSAGE_BASE(mapping),	.id = 1,
		.memory_start = 0x1000, .memory_limit = 0x2000,
		.file_offset = 0x100,	.filename = 5,
		.build_id = 8,
	};
	Pprof__Function outer_function = { MESSAGE_BASE(function), .id = 1, .name = 6 };
	Pprof__Function inlined_function = { MESSAGE_BASE(function), .id = 2, .name = 7 };
	Pprof__Line outer_line = { MESSAGE_BASE(line), .function_id = 1 };
	Pprof__Line inlined_line = { MESSAGE_BASE(line), .function_id = 2 };
	Pprof__Location symbolized_location = {
		MESSAGE_BASE(location),
		.id = 1,
		.mapping_id = 1,
		.address = 0x1010,
		.n_line = 2,
		.line = (Pprof__Line *[]){ &inlined_line, &outer_line },
	};
	Pprof__Location unsymbolized_location = {
		MESSAGE_BASE(location),
		.id = 9,
		.mapping_id = 1,
		.address = 0x1020,
	};
	Pprof__Sample sample = {
		MESSAGE_BASE(sample),
		.n_location_id = 2,
		.location_id = (uint64_t[]){ 1, 9 },
		.n_value = 2,
		.value = (int64_t[]){ 3, cpu_ns },
	};
	Pprof__Profile message = {
		MESSAGE_BASE(profile),
		.n_sample_type = 2,
		.sample_type = (Pprof__ValueType *[]){ &count_type, &cpu_type },
		.n_sample = 1,
		.sample = (Pprof__Sample *[]){ &sample },
		.n_mapping = 1,
		.mapping = (Pprof__Mapping *[]){ &mapping },
		.n_location = 2,
		.location = (Pprof__Location *[]){ &symbolized_location, &unsymbolized_location },
		.n_function = 2,
		.function = (Pprof__Function *[]){ &outer_function, &inlined_function },
		.n_string_table = ARRAY_SIZE(strings),
		.string_table = strings,
	};

	return pprof__profile__pack(&message, output);
}

TEST(import_preserves_sample_types_and_build_id)
{
	uint8_t message_bytes[MAX_MESSAGE_BYTES];
	size_t size = pack_profile(30, message_bytes);
	AUTO_PROFILE struct profile *profile =
		import_valid_profile(pprof_import, message_bytes, size);

	assert_true(pprof_detect(message_bytes, size));
	assert_int_equal(profile->events.count, 1);
	assert_string_equal(profile->events.items[0].name, "cpu/nanoseconds");
	assert_true(profile->events.items[0].flags & PROFILE_EVENT_FLAG_DEFAULT);
	assert_true(profile->samples.weight[0] == 30 && profile->samples.sample_count[0] == 3);
	assert_int_equal(profile->images.items[1].build_id.bytes[0], 0xab);
}

TEST(import_preserves_inlined_frames_and_file_offsets)
{
	uint8_t message_bytes[MAX_MESSAGE_BYTES];
	size_t size = pack_profile(30, message_bytes);

	assert_import_folds_to(pprof_import, message_bytes, size, "[app+0x120];f;g 3\n");
}

TEST(truncated_message_is_rejected)
{
	uint8_t message_bytes[MAX_MESSAGE_BYTES];
	size_t size = pack_profile(30, message_bytes);

	assert_import_fails(pprof_import, message_bytes, size - 1, "truncated");
}

TEST(negative_value_is_rejected)
{
	uint8_t message_bytes[MAX_MESSAGE_BYTES];
	size_t size = pack_profile(-1, message_bytes);

	assert_import_fails(pprof_import, message_bytes, size, "-1 is negative");
}

TEST(prose_is_not_detected_as_pprof)
{
	const char text[] = "Dear reader,\n";

	assert_false(pprof_detect(text, strlen(text)));
}

TEST(mutated_input_gives_error_or_valid_profile)
{
	uint8_t message_bytes[MAX_MESSAGE_BYTES];
	size_t size = pack_profile(30, message_bytes);

	assert_import_tolerates_mutations(pprof_import, message_bytes, size);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(import_preserves_sample_types_and_build_id),
		cmocka_unit_test(import_preserves_inlined_frames_and_file_offsets),
		cmocka_unit_test(truncated_message_is_rejected),
		cmocka_unit_test(negative_value_is_rejected),
		cmocka_unit_test(prose_is_not_detected_as_pprof),
		cmocka_unit_test(mutated_input_gives_error_or_valid_profile),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
