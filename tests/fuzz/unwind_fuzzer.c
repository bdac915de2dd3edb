/* Fuzzes the unwinder with arbitrary CFI, code, registers and stack, on each architecture. */
#include "fuzz/fuzz.h"
#include "image/dso_cache.h"
#include "support/tiny_elf.h"
#include "unwind/rule_cache.h"
#include "unwind/unwind.h"

constexpr uint64_t LOAD_ADDRESS = 0x400000;
constexpr uint64_t STACK_ADDRESS = 0x7000000;
constexpr size_t FUNCTION_COUNT = 4;
constexpr size_t REGISTER_COUNT = 64;
constexpr size_t STACK_WORD_COUNT = 256;
constexpr size_t CALLCHAIN_LENGTH = 8;

struct program {
	const struct arch *arch;
	struct tiny_function functions[FUNCTION_COUNT];
};

static void find_image(void *context, struct image *image)
{
	const struct program *program = context;

	image_verify_and_attach_fd(
		image, tiny_elf_create(program->arch, program->functions, FUNCTION_COUNT));
}

static struct blob read_blob(struct cursor *cursor)
{
	size_t size = cursor_read_u8(cursor) % 48;
	const char *bytes = cursor_read_bytes(cursor, size);

	return (struct blob){ bytes, bytes ? size : 0 };
}

/* Reads a word that is biased toward code and stack addresses, which random values rarely hit. */
static uint64_t read_word(struct cursor *cursor)
{
	uint8_t kind = cursor_read_u8(cursor) % 4;

	if (kind == 3)
		return cursor_read_u64(cursor);

	uint64_t offset = cursor_read_u8(cursor);
	if (kind == 0)
		return LOAD_ADDRESS + TINY_CODE_OFFSET + offset;
	if (kind == 1)
		return STACK_ADDRESS + 8 * offset;
	return LOAD_ADDRESS + TINY_FILE_SIZE + offset;
}

static void unwind_sample(struct cursor *cursor, const struct unwind_context *context)
{
	const struct arch *arch = context->arch;
	AUTO_FREE uint8_t *stack = xcalloc(STACK_WORD_COUNT, arch->word_size);
	AUTO_FREE struct frame *frames = xreallocarray(nullptr, MAX_FRAME_COUNT, sizeof(*frames));
	uint64_t registers[REGISTER_COUNT] = {}, user_frames[CALLCHAIN_LENGTH];
	struct sample sample = {
		.valid_fields = cursor_read_u16(cursor),
		.callchain = user_frames,
		.user_frame_count = CALLCHAIN_LENGTH,
		.registers = { registers, UINT64_MAX },
		.stack_copy_count = 1,
		.stack_copies = { { .address = STACK_ADDRESS,
				    .size = STACK_WORD_COUNT * arch->word_size,
				    .bytes = stack } },
	};

	registers[arch->perf_pc_register] = read_word(cursor);
	for (size_t number = 0; number < arch->register_count; number++)
		registers[arch->dwarf_to_perf_register[number]] = read_word(cursor);
	for (size_t i = 0; i < CALLCHAIN_LENGTH; i++)
		user_frames[i] = read_word(cursor);
	for (size_t i = 0; i < STACK_WORD_COUNT; i++)
		tiny_elf_store_number(stack + i * arch->word_size, arch->word_size,
				      read_word(cursor), arch->is_big_endian);
	unwind_stack(context, &sample, &(struct callchain){ .frames = frames });
	unwind_fp_callchain(context, user_frames, CALLCHAIN_LENGTH, &sample.registers,
			    &(struct callchain){ .frames = frames });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct arch *const architectures[] = { &arch_x86_64, &arch_i386, &arch_aarch64,
						     &arch_s390x };
	struct cursor cursor = cursor_create(data, size, false);
	struct program program = {
		.arch = architectures[cursor_read_u8(&cursor) % ARRAY_SIZE(architectures)]
	};
	AUTO(dso_cache_free)
	struct dso_cache dsos = { .locator = { .on_first_use = find_image, .context = &program } };
	AUTO_FREE struct rule_cache *rule_cache = xcalloc(1, sizeof(*rule_cache));
	AUTO(address_space_free) struct address_space space = {};

	for (size_t i = 0; i < FUNCTION_COUNT; i++) {
		program.functions[i].cfi = read_blob(&cursor);
		program.functions[i].code = read_blob(&cursor);
	}
	address_space_map(
		&space, (struct mapping){
				.start = LOAD_ADDRESS,
				.end = LOAD_ADDRESS + TINY_FILE_SIZE,
				.dso = dso_cache_find_or_create(
					&dsos, 1, &(struct mmap_event){ .path = "/python3" }, 0) });
	address_space_map(&space, (struct mapping){ .start = LOAD_ADDRESS + TINY_FILE_SIZE,
						    .end = LOAD_ADDRESS + 2 * TINY_FILE_SIZE });
	unwind_sample(&cursor, &(struct unwind_context){ .arch = program.arch,
							 .address_space = &space,
							 .rule_cache = rule_cache });
	return 0;
}
