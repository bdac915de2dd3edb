/* Tests SFrame tables of each version and architecture, which the test encodes itself. */
#include "image/sframe.h"
#include "support/test.h"
#include "unwind/cfi.h"

enum { ABI_AARCH64_BIG_ENDIAN = 1, ABI_AARCH64, ABI_AMD64, ABI_S390X };
constexpr int TABLE_ADDRESS = 0x9000;
constexpr int CODE_ADDRESS = 0x1000;
constexpr int CODE_SIZE = 64;
constexpr int HEADER_SIZE = 28;
constexpr int INFO_PC_MASK = 0x10;
constexpr int INFO_SIGNAL_FRAME = 0x80;

/* Describes a table of two functions with the same rows, and a gap between them. */
struct table_spec {
	uint8_t version, abi, info;
	bool is_flexible, is_start_field_relative;
	uint8_t width_code; /* log2 of the size of row start offsets and of words */
	struct {
		uint8_t start;
		bool is_cfa_from_sp;
		uint8_t count;
		int32_t words[6];
	} rows[4];
};

struct encoded_table {
	uint8_t data[256];
	size_t size;
	bool is_big_endian;
};

static void append_integer(struct encoded_table *bytes, size_t size, uint64_t value)
{
	for (size_t i = 0; i < size; i++)
		bytes->data[bytes->size++] = value >> 8 * (bytes->is_big_endian ? size - 1 - i : i);
}

static size_t count_rows(const struct table_spec *spec)
{
	size_t count = 1;

	while (count < ARRAY_SIZE(spec->rows) && spec->rows[count].start)
		count++;
	return count;
}

static void append_attributes(struct encoded_table *bytes, const struct table_spec *spec)
{
	append_integer(bytes, spec->version == 3 ? 2 : 4, count_rows(spec));
	append_integer(bytes, 1, spec->info | spec->width_code);
	if (spec->version == 3)
		append_integer(bytes, 1, spec->is_flexible);
	if (spec->version > 1)
		append_integer(bytes, 1, 16);
	if (spec->version == 2)
		append_integer(bytes, 2, 0);
}

static void append_rows(struct encoded_table *bytes, const struct table_spec *spec)
{
	if (spec->version == 3)
		append_attributes(bytes, spec);
	for (size_t i = 0; i < count_rows(spec); i++) {
		append_integer(bytes, BIT(spec->width_code), spec->rows[i].start);
		append_integer(bytes, 1,
			       spec->rows[i].is_cfa_from_sp | spec->rows[i].count << 1 |
				       spec->width_code << 5);
		for (size_t word = 0; word < spec->rows[i].count; word++)
			append_integer(bytes, BIT(spec->width_code), spec->rows[i].words[word]);
	}
}

static struct encoded_table encode_table(const struct table_spec *spec)
{
	struct encoded_table bytes = { .size = HEADER_SIZE,
				       .is_big_endian = spec->abi == ABI_AARCH64_BIG_ENDIAN ||
							spec->abi == ABI_S390X };

	for (uint64_t i = 0; i < 2; i++) {
		uint64_t base = TABLE_ADDRESS + (spec->is_start_field_relative ? bytes.size : 0);

		append_integer(&bytes, spec->version == 3 ? 8 : 4,
			       CODE_ADDRESS + 2 * i * CODE_SIZE - base);
		append_integer(&bytes, 4, CODE_SIZE);
		append_integer(&bytes, 4, 0);
		if (spec->version < 3)
			append_attributes(&bytes, spec);
	}

	size_t rows_offset = bytes.size;
	append_rows(&bytes, spec);

	size_t size = bytes.size;
	bytes.size = 0;
	append_integer(&bytes, 2, 0xdee2);
	append_integer(&bytes, 1, spec->version);
	append_integer(&bytes, 1, spec->is_start_field_relative ? 5 : 1);
	append_integer(&bytes, 1, spec->abi);
	append_integer(&bytes, 1, 0);
	append_integer(&bytes, 1, spec->abi == ABI_AMD64 ? -8 : 0);
	append_integer(&bytes, 1, 0);
	append_integer(&bytes, 4, 2);
	append_integer(&bytes, 4, count_rows(spec));
	append_integer(&bytes, 4, size - rows_offset);
	append_integer(&bytes, 4, 0);
	append_integer(&bytes, 4, rows_offset - HEADER_SIZE);
	bytes.size = size;
	return bytes;
}

static struct unwind_rule get_rule_at(const struct table_spec *spec, int64_t offset)
{
	struct encoded_table bytes = encode_table(spec);
	struct sframe table = sframe_parse(bytes.data, bytes.size, TABLE_ADDRESS);
	uint64_t function_end;

	assert_int_equal(table.function_count, 2);
	return sframe_get_rule(&table, CODE_ADDRESS + offset, &function_end);
}

static uint64_t get_rule_bits(struct unwind_rule rule)
{
	return (union unwind_rule_bits){ rule }.bits;
}

#define assert_rule(spec, offset, ...)                             \
	assert_int_equal(get_rule_bits(get_rule_at(spec, offset)), \
			 get_rule_bits((struct unwind_rule){ __VA_ARGS__ }))

TEST(amd64_rules_decode_in_every_version_and_width)
{
	struct table_spec spec = {
		.abi = ABI_AMD64, .rows = { { 0, true, 1, { 8 } }, { 4, false, 2, { 16, -16 } } }
	};

	for (int variant = 0; variant < 18; variant++) {
		spec.version = 1 + variant % 3;
		spec.width_code = variant / 3 % 3;
		spec.is_start_field_relative = variant / 9;
		assert_rule(&spec, -1, .kind = UNWIND_RULE_NONE);
		assert_rule(&spec, 3, .cfa_offset = 8, .return_offset = -8,
			    .kind = UNWIND_RULE_FROM_SP);
		assert_rule(&spec, 4, .cfa_offset = 16, .return_offset = -8, .fp_offset = -16,
			    .kind = UNWIND_RULE_FROM_FP, .is_fp_saved = true);
		assert_rule(&spec, CODE_SIZE, .kind = UNWIND_RULE_NONE);
		assert_rule(&spec, 2L * CODE_SIZE, .cfa_offset = 8, .return_offset = -8,
			    .kind = UNWIND_RULE_FROM_SP);
		assert_rule(&spec, 3L * CODE_SIZE, .kind = UNWIND_RULE_NONE);
	}
}

TEST(rows_repeat_in_a_plt)
{
	struct table_spec spec = { .version = 1,
				   .abi = ABI_AMD64,
				   .info = INFO_PC_MASK,
				   .rows = { { 0, true, 1, { 8 } }, { 11, true, 1, { 16 } } } };

	for (; spec.version <= 3; spec.version++) {
		assert_int_equal(get_rule_at(&spec, 32 + 10).cfa_offset, 8);
		assert_int_equal(get_rule_at(&spec, 32 + 11).cfa_offset, 16);
	}
}

TEST(aarch64_rules_decode_in_both_byte_orders)
{
	struct table_spec spec = { .version = 2,
				   .abi = ABI_AARCH64_BIG_ENDIAN,
				   .width_code = 1,
				   .rows = { { 0, true, 1, {} },
					     { 4, true, 3, { 400, -392, -400 } } } };

	for (int abi = spec.abi; abi <= ABI_AARCH64; abi++) {
		spec.abi = abi;
		assert_rule(&spec, 0, .kind = UNWIND_RULE_FROM_SP,
			    .is_return_in_link_register = true);
		assert_rule(&spec, 4, .cfa_offset = 400, .return_offset = -392, .fp_offset = -400,
			    .kind = UNWIND_RULE_FROM_SP, .is_fp_saved = true);
	}
}

TEST(s390x_scaled_padded_and_register_words_decode)
{
	const struct table_spec spec = { .version = 2,
					 .abi = ABI_S390X,
					 .rows = { { 0, true, 1, {} },
						   { 6, true, 3, { 20, -48, -72 } },
						   { 12, true, 3, { 0, 0, -72 } },
						   { 18, true, 2, { 0, 16 << 1 | 1 } } } };

	assert_rule(&spec, 0, .cfa_offset = 160, .kind = UNWIND_RULE_FROM_SP,
		    .is_return_in_link_register = true);
	assert_rule(&spec, 6, .cfa_offset = 320, .return_offset = -48, .fp_offset = -72,
		    .kind = UNWIND_RULE_FROM_SP, .is_fp_saved = true);
	assert_rule(&spec, 12, .cfa_offset = 160, .return_offset = 0, .fp_offset = -72,
		    .kind = UNWIND_RULE_FROM_SP, .is_return_in_link_register = true,
		    .is_fp_saved = true);
	assert_rule(&spec, 18, .kind = UNWIND_RULE_NONE);
}

TEST(root_signal_and_oversized_frames_get_their_rule_kinds)
{
	const struct table_spec spec = {
		.version = 3,
		.abi = ABI_AMD64,
		.info = INFO_SIGNAL_FRAME,
		.width_code = 2,
		.rows = { {}, { 4, true, 1, { 8 } }, { 8, true, 1, { 1 << 30 } } }
	};

	assert_rule(&spec, 0, .kind = UNWIND_RULE_ROOT);
	assert_rule(&spec, 4, .cfa_offset = 8, .return_offset = -8, .kind = UNWIND_RULE_FROM_SP,
		    .is_signal_frame = true);
	assert_rule(&spec, 8, .kind = UNWIND_RULE_NONE);
}

TEST(flexible_rows_convert_only_if_a_rule_can_express_them)
{
	constexpr int RBP = 6 << 3 | 1;
	constexpr int RSP = 7 << 3 | 1;
	constexpr int R10 = 10 << 3 | 1;
	constexpr int DEREFERENCE = 2;
	const struct table_spec spec = { .version = 3,
					 .abi = ABI_AMD64,
					 .is_flexible = true,
					 .rows = {
						 { 0, false, 4, { RSP, 24, DEREFERENCE, -16 } },
						 { 4, false, 5, { RBP, 16, 0, DEREFERENCE, -16 } },
						 { 8, false, 2, { R10, 0 } },
						 { 12, false, 2, { RBP | DEREFERENCE, -8 } } } };

	assert_rule(&spec, 0, .cfa_offset = 24, .return_offset = -16, .kind = UNWIND_RULE_FROM_SP);
	assert_rule(&spec, 4, .cfa_offset = 16, .return_offset = -8, .fp_offset = -16,
		    .kind = UNWIND_RULE_FROM_FP, .is_fp_saved = true);
	assert_rule(&spec, 8, .kind = UNWIND_RULE_NONE);
	assert_rule(&spec, 12, .kind = UNWIND_RULE_NONE);
}

static struct encoded_table generate_corrupt_table(uint64_t *rng_state)
{
	struct table_spec spec = { .rows = { { 0, true, 1, { 8 } },
					     { 4, false, 3, { 57, 16, -8 } } } };

	spec.version = 1 + random_get_below(rng_state, 3);
	spec.abi = 1 + random_get_below(rng_state, 4);
	spec.width_code = random_get_below(rng_state, 3);
	spec.is_flexible = random_get_below(rng_state, 2);

	struct encoded_table bytes = encode_table(&spec);
	for (uint64_t remaining = random_get_below(rng_state, BIT(random_get_below(rng_state, 9)));
	     remaining; remaining--) {
		size_t offset = random_get_below(rng_state, bytes.size);

		bytes.data[offset] = random_get_u64(rng_state);
	}
	if (!random_get_below(rng_state, 8))
		bytes.size = 1 + random_get_below(rng_state, bytes.size);
	return bytes;
}

TEST(corrupt_table_yields_a_valid_rule_or_none)
{
	uint64_t rng_state = 7, rule_count = 0;

	for (int iteration = 0; iteration < 20000; iteration++) {
		struct encoded_table bytes = generate_corrupt_table(&rng_state);
		AUTO_FREE void *exact_size_copy = xmemdup(bytes.data, bytes.size);
		struct sframe table = sframe_parse(exact_size_copy, bytes.size, TABLE_ADDRESS);

		for (uint32_t i = 0; i < table.function_count; i++) {
			uint64_t function_end,
				address = sframe_get_function(&table, i).start + iteration % 8;
			struct unwind_rule rule = sframe_get_rule(&table, address, &function_end);

			if (rule.kind == UNWIND_RULE_NONE)
				continue;
			rule_count++;
			assert_true(rule.kind == UNWIND_RULE_FROM_SP ||
				    rule.kind == UNWIND_RULE_FROM_FP ||
				    rule.kind == UNWIND_RULE_ROOT);
			assert_false(rule.is_return_in_link_register &&
				     table.arch->link_register == NO_REGISTER);
		}
	}
	assert_true(rule_count > 5000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(amd64_rules_decode_in_every_version_and_width),
		cmocka_unit_test(rows_repeat_in_a_plt),
		cmocka_unit_test(aarch64_rules_decode_in_both_byte_orders),
		cmocka_unit_test(s390x_scaled_padded_and_register_words_decode),
		cmocka_unit_test(root_signal_and_oversized_frames_get_their_rule_kinds),
		cmocka_unit_test(flexible_rows_convert_only_if_a_rule_can_express_them),
		cmocka_unit_test(corrupt_table_yields_a_valid_rule_or_none),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
