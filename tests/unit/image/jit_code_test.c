/* Tests JIT lookups on randomly generated jitdump files, in both byte orders. */
#include "image/jit_code.h"

#include "base/cursor.h"
#include "base/file.h"
#include "image/dso_cache.h"
#include "support/test.h"
#include "symbolize/resolver.h"

constexpr int PID = 7;
constexpr uint32_t BASE_ADDRESS = 0x10000;
constexpr uint32_t ADDRESS_COUNT = 1024;
constexpr uint32_t PLACEMENT_COUNT = 60;
constexpr uint32_t JIT_CODE_LOAD = 0;
constexpr uint32_t JIT_CODE_MOVE = 1;
constexpr uint32_t JIT_CODE_DEBUG_INFO = 2;

struct dump {
	byte_vec bytes;
	bool needs_byte_swap;
	struct placement {
		uint64_t start, size;
		unsigned function;
	} placements[PLACEMENT_COUNT]; /* placement N has timestamp N + 1 */
};

static void append_u32(struct dump *dump, uint32_t value)
{
	value = bytes_load_u32(&value, dump->needs_byte_swap);
	vec_append(&dump->bytes, &value, sizeof(value));
}

static void append_u64(struct dump *dump, uint64_t value)
{
	value = bytes_load_u64(&value, dump->needs_byte_swap);
	vec_append(&dump->bytes, &value, sizeof(value));
}

static void append_record(struct dump *dump, uint32_t type, uint64_t timestamp_ns,
			  const uint64_t *words, size_t count, size_t trailing_size)
{
	append_u32(dump, type);
	append_u32(dump, 16 + 8 * count + trailing_size);
	append_u64(dump, timestamp_ns);
	for (size_t i = 0; i < count; i++)
		append_u64(dump, words[i]);
}

/* Function N has the one-character name '0' + N, and is on line N + 1. */
static void append_code_load(struct dump *dump, const struct placement *placement)
{
	uint64_t timestamp_ns = placement->function + 1;

	append_record(dump, JIT_CODE_DEBUG_INFO, timestamp_ns,
		      (uint64_t[]){ placement->start, 1, placement->start }, 3, 8 + sizeof("a.js"));
	append_u32(dump, placement->function + 1);
	append_u32(dump, 0);
	vec_append(&dump->bytes, "a.js", sizeof("a.js"));
	append_record(dump, JIT_CODE_LOAD, timestamp_ns,
		      (uint64_t[]){ 0, 0, placement->start, placement->size, placement->function },
		      5, 2);
	vec_push(&dump->bytes, '0' + placement->function);
	vec_push(&dump->bytes, 0);
}

static void generate_dump(struct dump *dump, uint64_t *rng_state)
{
	*dump = (struct dump){ .needs_byte_swap = random_get_below(rng_state, 2) };
	append_u32(dump, 0x4A695444);
	append_u32(dump, 1);
	append_u32(dump, 40);
	vec_grow_zeroed(&dump->bytes, 40);
	for (unsigned i = 0; i < PLACEMENT_COUNT; i++) {
		struct placement *placement = &dump->placements[i];

		*placement = (struct placement){ .function = i };
		placement->start = BASE_ADDRESS + random_get_below(rng_state, ADDRESS_COUNT);
		placement->size = 1 + random_get_below(rng_state, 100);
		if (!i || random_get_below(rng_state, 4)) {
			append_code_load(dump, placement);
			continue;
		}
		placement->function = dump->placements[random_get_below(rng_state, i)].function;
		append_record(dump, JIT_CODE_MOVE, i + 1,
			      (uint64_t[]){ 0, 0, 0, placement->start, placement->size,
					    placement->function },
			      6, 0);
	}
}

static void assert_expected_function(const struct dump *dump, const struct symbol_info *info,
				     uint64_t address, uint64_t timestamp_ns)
{
	while (timestamp_ns && address - dump->placements[timestamp_ns - 1].start >=
				       dump->placements[timestamp_ns - 1].size)
		timestamp_ns--;
	if (!timestamp_ns)
		return;
	assert_int_equal(info->frames->name[0], '0' + dump->placements[timestamp_ns - 1].function);
	assert_int_equal(info->frames->line, dump->placements[timestamp_ns - 1].function + 1);
	assert_string_equal(info->frames->file, "a.js");
}

static void run_random_lookups(const struct dump *dump, const char *path, uint64_t *rng_state,
			       bool is_valid)
{
	AUTO_CLOSE int dump_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	struct dso_cache cache = {};
	struct dso *jit = dso_cache_find_or_create_jit(&cache, PID);
	struct resolver *resolver = resolver_create(RESOLVE_LINES);

	assert_ok(file_write_all(dump_fd, dump->bytes.items, dump->bytes.count));
	jit->image->jit.owner_uid = geteuid();
	assert_null(dso_cache_find_or_create(&cache, PID, &(struct mmap_event){ .path = path }, 0));
	jit_code_advance(jit->image->jit.code, 0);
	for (int i = 0; i < 200; i++) {
		uint64_t address = BASE_ADDRESS + random_get_below(rng_state, ADDRESS_COUNT);
		uint64_t timestamp_ns = random_get_below(rng_state, PLACEMENT_COUNT + 1);
		struct symbol_info info;

		resolver_lookup(resolver,
				(dso_find_jit_version(jit, address, timestamp_ns) ?: jit)->image,
				address, &info);
		if (is_valid)
			assert_expected_function(dump, &info, address, timestamp_ns);
		else if (info.status == SYMBOL_STATUS_NAMED)
			assert_true(address - info.start < info.size);
	}
	resolver_destroy(resolver);
	dso_cache_free(&cache);
}

static void check_random_dumps(bool is_valid)
{
	char *directory = temp_directory_create();
	AUTO_FREE char *path = xasprintf("%s/jit-%d.dump", directory, PID);
	uint64_t rng_state = 1;

	for (int iteration = 0; iteration < 200; iteration++) {
		struct dump dump;

		generate_dump(&dump, &rng_state);
		if (!is_valid) {
			for (int i = 0; i < 20; i++)
				dump.bytes.items[random_get_below(&rng_state, dump.bytes.count)] =
					random_get_u64(&rng_state);
			dump.bytes.count -= random_get_below(&rng_state, 100);
		}
		run_random_lookups(&dump, path, &rng_state, is_valid);
		vec_free(&dump.bytes);
	}
	temp_directory_remove(directory);
}

TEST(jit_lookup_uses_sample_timestamp)
{
	check_random_dumps(true);
}

TEST(jitdump_reader_tolerates_corruption)
{
	check_random_dumps(false);
}

TEST(v8_line_addresses_exclude_the_elf_header)
{
	constexpr uint64_t ELF_HEADER_SIZE = 64;
	const uint32_t header[10] = { 0x4A695444, 1, sizeof(header), 0, 0xDEADBEEF };
	char *directory = temp_directory_create();
	AUTO_FREE char *path = xasprintf("%s/jit-%d.dump", directory, PID);
	AUTO_CLOSE int dump_fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	struct image *image = image_create(IMAGE_JIT, "");
	struct dump dump = {};

	vec_append(&dump.bytes, header, sizeof(header));
	append_record(&dump, JIT_CODE_DEBUG_INFO, 1,
		      (uint64_t[]){ BASE_ADDRESS, 1, BASE_ADDRESS + ELF_HEADER_SIZE + 5, 0 }, 4, 2);
	vec_append(&dump.bytes, "a", 2);
	append_record(&dump, JIT_CODE_LOAD, 1, (uint64_t[]){ 0, 0, BASE_ADDRESS, 100, 1 }, 5, 2);
	vec_append(&dump.bytes, "f", 2);
	assert_ok(file_write_all(dump_fd, dump.bytes.items, dump.bytes.count));
	image->jit.owner_uid = geteuid();
	jit_code_attach_jitdump(image->jit.code, path);
	jit_code_refresh(image->jit.code);

	struct jit_symbol symbol = jit_code_find_symbol(image->jit.code, 0, BASE_ADDRESS);
	assert_int_equal(symbol.function.line_count, 1);
	assert_int_equal(symbol.function.lines[0].offset, 5);
	vec_free(&dump.bytes);
	image_destroy(image);
	temp_directory_remove(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jit_lookup_uses_sample_timestamp),
		cmocka_unit_test(jitdump_reader_tolerates_corruption),
		cmocka_unit_test(v8_line_addresses_exclude_the_elf_header),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
