/* Unwinds synthetic stacks of each architecture with hand-written unwind tables. */
#include "base/string.h"
#include "image/dso_cache.h"
#include "support/test.h"
#include "support/tiny_elf.h"
#include "unwind/rule_cache.h"
#include "unwind/unwind.h"

constexpr uint64_t PROGRAM_ADDRESS = 0x400000;
constexpr uint64_t JIT_ADDRESS = 0x500000;
constexpr uint64_t MISSING_FILE_ADDRESS = 0x600000;
constexpr uint64_t STACK_ADDRESS = 0x7000000;
constexpr size_t STACK_BYTES = 8192;
constexpr uint64_t INVALID_ADDRESS = 0x1234560;
constexpr unsigned RBX = 3;

/* The functions of the test program. Each architecture defines only some of them. */
enum test_function {
	ROOT,
	LEAF,
	PLAIN,
	FRAMED,
	WITHOUT_CFI,
	SIGRETURN,
	RT_SIGRETURN,
	SAVES_RBX,
	FROM_RBX,
	CLONE,
	FORK,
	FUNCTION_COUNT
};

#define START_OF(function) \
	(PROGRAM_ADDRESS + TINY_CODE_OFFSET + (uint64_t)(function) * TINY_FUNCTION_SIZE)
#define INSIDE(function) (START_OF(function) + 32)

/* 0c R N: the CFA is R + N. 80+R N: R is saved at CFA - N. 07 R: R is undefined. */
static const struct tiny_function x86_64[FUNCTION_COUNT] = {
	[ROOT] = { .cfi = BLOB("\x0c\x07\x08\x07\x10") },
	[LEAF] = { .cfi = BLOB("\x0c\x07\x08\x90\x08") },
	[PLAIN] = { .cfi = BLOB("\x0c\x07\x20\x90\x08") },
	[FRAMED] = { .cfi = BLOB("\x0c\x06\x10\x90\x08\x86\x10") },
	[SAVES_RBX] = { .cfi = BLOB("\x0c\x07\x10\x90\x08\x83\x10") },
	[FROM_RBX] = { .cfi = BLOB("\x0c\x03\x20\x90\x08") },
	/* syscall; test %rax,%rax; jl; je; ret; xor %ebp,%ebp */
	[CLONE] = { .code = BLOB("\x0f\x05\x48\x85\xc0\x7c\x18\x74\x01\xc3\x31\xed") },
	/* syscall; cmp $-4096,%rax */
	[FORK] = { .cfi = BLOB("\x0c\x07\x08\x90\x08"),
		   .code = BLOB("\x0f\x05\x48\x3d\x00\xf0\xff\xff") },
};
static const struct tiny_function x86_32[FUNCTION_COUNT] = {
	[ROOT] = { .cfi = BLOB("\x0c\x04\x04\x07\x08") },
	[LEAF] = { .cfi = BLOB("\x0c\x04\x04\x88\x04") },
	[FRAMED] = { .cfi = BLOB("\x0c\x05\x08\x88\x04\x85\x08") },
	/* int $0x80; test %eax,%eax; je; pop %esi; pop %ebx; jl */
	[CLONE] = { .code = BLOB("\xcd\x80\x85\xc0\x74\x09\x5e\x5b\x0f\x8c") },
};
static const struct tiny_function aarch64[FUNCTION_COUNT] = {
	[ROOT] = { .cfi = BLOB("\x0c\x1f\x00\x07\x1e") },
	[LEAF] = { .cfi = BLOB("\x0c\x1f\x00") },
	[PLAIN] = { .cfi = BLOB("\x2d\x0c\x1f\x20\x9d\x20\x9e\x18") }, /* 2d: signs its return
									  address */
	[RT_SIGRETURN] = { .code = BLOB("\x68\x11\x80\xd2\x01\x00\x00\xd4") },
	/* mov x8, #220; svc #0; cmp x0, #0; b.eq */
	[CLONE] = { .cfi = BLOB("\x0c\x1f\x00"),
		    .code = BLOB(
			    "\x88\x1b\x80\xd2\x01\x00\x00\xd4\x1f\x00\x00\xf1\xa0\x00\x00\x54") },
};
static const struct tiny_function s390x[FUNCTION_COUNT] = {
	[ROOT] = { .cfi = BLOB("\x0c\x0f\xa0\x01\x07\x0e") },
	[LEAF] = { .cfi = BLOB("\x0c\x0f\xa0\x01") },
	[PLAIN] = { .cfi = BLOB("\x0c\x0f\xc0\x02\x8e\x30\x8f\x28") },
	[SIGRETURN] = { .cfi = BLOB("\x0c\x0f\xa0\x01"), .code = BLOB("\x0a\x77") },
	[RT_SIGRETURN] = { .cfi = BLOB("\x0c\x0f\xa0\x01"), .code = BLOB("\x0a\xad") },
	/* svc 120; ltgr %r2,%r2; je */
	[CLONE] = { .cfi = BLOB("\x0c\x0f\xa0\x01"),
		    .code = BLOB("\x0a\x78\xb9\x02\x00\x22\xa7\x84\x00\x21") },
};

/* A stopped thread, with sp at STACK_ADDRESS. */
struct thread {
	const struct arch *arch;
	const struct tiny_function *functions;
	struct dso_cache dso_cache;
	struct address_space address_space;
	uint64_t registers[64];
	uint8_t stack[STACK_BYTES];
	struct sample sample;
	struct callchain callchain;
	struct rule_cache rule_cache;
	struct unwind_context context;
};

static void find_image(void *context, struct image *image)
{
	const struct thread *thread = context;

	if (string_starts_with(image->path, "/program"))
		assert_true(image_verify_and_attach_fd(
			image, tiny_elf_create(thread->arch, thread->functions, FUNCTION_COUNT)));
}

static void add_mapping(struct thread *thread, uint64_t start, const char *path)
{
	struct dso *dso = dso_cache_find_or_create(&thread->dso_cache, 1,
						   &(struct mmap_event){ .path = path }, 0);

	address_space_map(
		&thread->address_space,
		(struct mapping){ .start = start, .end = start + TINY_FILE_SIZE, .dso = dso });
}

static void set_register(struct thread *thread, unsigned register_number, uint64_t value)
{
	thread->registers[thread->arch->dwarf_to_perf_register[register_number]] = value;
}

static struct thread *create_thread(const struct arch *arch, const struct tiny_function *functions)
{
	struct thread *thread = xcalloc(1, sizeof(*thread));

	thread->arch = arch;
	thread->functions = functions;
	thread->dso_cache.locator =
		(struct image_locator){ .on_first_use = find_image, .context = thread };
	thread->context = (struct unwind_context){
		.arch = arch,
		.address_space = &thread->address_space,
		.rule_cache = &thread->rule_cache,
	};
	thread->sample = (struct sample){
		.registers = { thread->registers, UINT64_MAX },
		.stack_copy_count = 1,
		.stack_copies = { { .address = STACK_ADDRESS,
				    .size = STACK_BYTES,
				    .bytes = thread->stack } },
	};
	thread->callchain.frames = xreallocarray(nullptr, MAX_FRAME_COUNT, sizeof(struct frame));
	add_mapping(thread, PROGRAM_ADDRESS, "/program");
	add_mapping(thread, JIT_ADDRESS, "//anon");
	add_mapping(thread, MISSING_FILE_ADDRESS, "/missing");
	set_register(thread, arch->sp_register, STACK_ADDRESS);
	return thread;
}

static void destroy_thread(struct thread **thread)
{
	dso_cache_free(&(*thread)->dso_cache);
	address_space_free(&(*thread)->address_space);
	free((*thread)->callchain.frames);
	free(*thread);
}
#define AUTO_THREAD AUTO(destroy_thread)

static void write_word(struct thread *thread, size_t offset, uint64_t word)
{
	tiny_elf_store_number(thread->stack + offset, thread->arch->word_size, word,
			      thread->arch->is_big_endian);
}

static void write_frame_record(struct thread *thread, size_t offset, uint64_t saved_fp,
			       uint64_t return_address)
{
	write_word(thread, offset, saved_fp);
	write_word(thread, offset + thread->arch->word_size, return_address);
}

static enum stack_termination unwind_from(struct thread *thread, uint64_t pc)
{
	thread->registers[thread->arch->perf_pc_register] = pc;
	unwind_stack(&thread->context, &thread->sample, &thread->callchain);
	return thread->callchain.termination;
}

static void assert_frames(struct thread *thread, enum stack_termination termination,
			  const uint64_t *expected_pcs, size_t expected_count)
{
	assert_string_equal(stack_termination_get_key(unwind_from(thread, expected_pcs[0])),
			    stack_termination_get_key(termination));
	assert_int_equal(thread->callchain.frame_count, expected_count);
	for (size_t index = 0; index < expected_count; index++)
		assert_int_equal(thread->callchain.frames[index].pc, expected_pcs[index]);
}
/* Unwinds from the first address, and expects exactly these addresses. */
#define assert_unwinds_to(thread, termination, ...)                     \
	assert_frames(thread, termination, (uint64_t[]){ __VA_ARGS__ }, \
		      sizeof((uint64_t[]){ __VA_ARGS__ }) / 8)

static void assert_cfi_and_frame_pointers_combine(struct thread *thread)
{
	write_word(thread, 0, INSIDE(FRAMED));
	set_register(thread, thread->arch->fp_register, STACK_ADDRESS + 64);
	write_frame_record(thread, 64, STACK_ADDRESS + 128, JIT_ADDRESS + 8);
	write_frame_record(thread, 128, 0, INSIDE(LEAF));
	write_word(thread, 128 + 2 * thread->arch->word_size, INSIDE(ROOT));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(LEAF), INSIDE(FRAMED),
			  JIT_ADDRESS + 8, INSIDE(LEAF), INSIDE(ROOT));
}

TEST(x86_stack_mixes_cfi_and_frame_pointer_steps)
{
	AUTO_THREAD struct thread *thread_64 = create_thread(&arch_x86_64, x86_64);
	AUTO_THREAD struct thread *thread_32 = create_thread(&arch_i386, x86_32);

	assert_cfi_and_frame_pointers_combine(thread_64);
	assert_cfi_and_frame_pointers_combine(thread_32);
}

static void assert_clone_child_is_root(const struct arch *arch,
				       const struct tiny_function *functions, uint64_t offset)
{
	AUTO_THREAD struct thread *thread = create_thread(arch, functions);

	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, START_OF(CLONE) + offset);
}

TEST(child_of_clone_has_no_caller)
{
	assert_clone_child_is_root(&arch_x86_64, x86_64, 2);
	assert_clone_child_is_root(&arch_x86_64, x86_64, 5);
	assert_clone_child_is_root(&arch_x86_64, x86_64, 7);
	assert_clone_child_is_root(&arch_i386, x86_32, 2);
	assert_clone_child_is_root(&arch_aarch64, aarch64, 8);
	assert_clone_child_is_root(&arch_aarch64, aarch64, 12);
	assert_clone_child_is_root(&arch_s390x, s390x, 2);
	assert_clone_child_is_root(&arch_s390x, s390x, 6);
}

TEST(parent_of_clone_and_child_of_fork_keep_their_callers)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_x86_64, x86_64);

	write_word(thread, 0, INSIDE(ROOT));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, START_OF(FORK) + 2, INSIDE(ROOT));
	set_register(thread, arch_x86_64.syscall_result_register, 1234);
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, START_OF(CLONE) + 2, INSIDE(ROOT));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, START_OF(CLONE) + 7, INSIDE(ROOT));
}

TEST(cfa_based_on_rbx_is_recovered_from_callee_frames)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_x86_64, x86_64);

	set_register(thread, RBX, INVALID_ADDRESS);
	write_word(thread, 0, INSIDE(SAVES_RBX));
	write_frame_record(thread, 8, STACK_ADDRESS + 256, INSIDE(PLAIN));
	write_word(thread, 48, INSIDE(FROM_RBX));
	write_word(thread, 256 + 24, INSIDE(ROOT));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(LEAF), INSIDE(SAVES_RBX),
			  INSIDE(PLAIN), INSIDE(FROM_RBX), INSIDE(ROOT));
}

TEST(fp_callchain_continues_recursion_beyond_truncated_copy)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_x86_64, x86_64);
	const uint64_t recursive_pc = INSIDE(FRAMED),
		       addresses[] = { recursive_pc, recursive_pc, recursive_pc,
				       recursive_pc, recursive_pc, INSIDE(ROOT) };

	set_register(thread, thread->arch->fp_register, STACK_ADDRESS);
	write_frame_record(thread, 0, STACK_ADDRESS + 16, recursive_pc);
	write_frame_record(thread, 16, STACK_ADDRESS + 32, recursive_pc);
	thread->sample.stack_copies[0].size = 32;
	thread->sample.valid_fields = SAMPLE_STACK_TRUNCATED;
	assert_unwinds_to(thread, STACK_TERMINATION_COPY_TOO_SMALL, recursive_pc, recursive_pc,
			  recursive_pc);
	thread->sample.callchain = addresses;
	thread->sample.user_frame_count = ARRAY_SIZE(addresses);
	assert_frames(thread, STACK_TERMINATION_ROOT, addresses, ARRAY_SIZE(addresses));
}

TEST(unreadable_page_ends_stack_only_if_it_is_read)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_x86_64, x86_64);
	uint64_t unreadable_pages = BIT(0);

	thread->sample.stack_copies[0].unreadable_page_bitmap = &unreadable_pages;
	set_register(thread, thread->arch->fp_register, STACK_ADDRESS + 4096);
	write_frame_record(thread, 4096, 0, INSIDE(ROOT));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(FRAMED), INSIDE(ROOT));
	unreadable_pages = BIT(1);
	assert_unwinds_to(thread, STACK_TERMINATION_PAGE_UNREADABLE, INSIDE(FRAMED));
}

TEST(termination_names_the_cause_of_each_failure)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_x86_64, x86_64);

	assert_unwinds_to(thread, STACK_TERMINATION_NO_RULE, JIT_ADDRESS);
	assert_unwinds_to(thread, STACK_TERMINATION_BINARY_MISSING, MISSING_FILE_ADDRESS);
	write_word(thread, 0, INVALID_ADDRESS);
	assert_unwinds_to(thread, STACK_TERMINATION_BAD_FRAME, INSIDE(LEAF), INVALID_ADDRESS);
	write_word(thread, 0, START_OF(FRAMED)); /* makecontext() stores such an address. */
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(LEAF), START_OF(FRAMED));
	set_register(thread, thread->arch->sp_register, 0);
	assert_int_equal(unwind_from(thread, INSIDE(LEAF)), STACK_TERMINATION_NO_USER_STACK);
}

TEST(concurrent_unwinding_fails_until_dsos_are_loaded)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_x86_64, x86_64);
	struct unwind_context concurrent = thread->context;

	concurrent.is_concurrent = true;
	write_word(thread, 0, MISSING_FILE_ADDRESS + 8);
	thread->registers[thread->arch->perf_pc_register] = INSIDE(LEAF);
	assert_false(unwind_stack(&concurrent, &thread->sample, &thread->callchain));
	vec_foreach(dso, &thread->dso_cache.dsos)
		assert_false((*dso)->is_loaded);

	assert_true(unwind_stack(&thread->context, &thread->sample, &thread->callchain));
	assert_true(unwind_stack(&concurrent, &thread->sample, &thread->callchain));
	assert_int_equal(thread->callchain.frame_count, 2);
	assert_int_equal(thread->callchain.termination, STACK_TERMINATION_BINARY_MISSING);
}

TEST(cpython_trampoline_is_skipped_without_frame_pointer)
{
	constexpr uint64_t PYTHON_OFFSET = 0x400000;
	AUTO_THREAD struct thread *thread = create_thread(&arch_x86_64, x86_64);

	add_mapping(thread, PROGRAM_ADDRESS + PYTHON_OFFSET, "/program-python3");
	write_word(thread, 0, JIT_ADDRESS + 8);
	write_word(thread, 8, INSIDE(ROOT) + PYTHON_OFFSET);
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(LEAF) + PYTHON_OFFSET,
			  JIT_ADDRESS + 8, INSIDE(ROOT) + PYTHON_OFFSET);
	assert_unwinds_to(thread, STACK_TERMINATION_NO_RULE, INSIDE(LEAF), JIT_ADDRESS + 8);
}

TEST(aarch64_leaf_uses_link_register_and_signature_is_stripped)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_aarch64, aarch64);
	const uint64_t addresses[] = { INSIDE(LEAF), INSIDE(ROOT) };

	set_register(thread, thread->arch->link_register, INSIDE(PLAIN));
	write_frame_record(thread, 0, 0, INSIDE(ROOT) | 0x5a * BIT(48));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(LEAF), INSIDE(PLAIN),
			  INSIDE(ROOT));

	unwind_fp_callchain(&thread->context, addresses, 2, &thread->sample.registers,
			    &thread->callchain);
	assert_int_equal(thread->callchain.termination, STACK_TERMINATION_UNVERIFIED);
	assert_int_equal(thread->callchain.frame_count, 3);
	assert_int_equal(thread->callchain.frames[1].pc, INSIDE(PLAIN));
}

TEST(aarch64_signature_is_stripped_for_each_address_size)
{
	static const unsigned address_sizes[] = { 36, 39, 42, 47, 48, 52 };

	for (size_t index = 0; index < ARRAY_SIZE(address_sizes); index++) {
		AUTO_THREAD struct thread *thread = create_thread(&arch_aarch64, aarch64);
		uint64_t address_limit = BIT(address_sizes[index]);
		uint64_t library_address = address_limit - 16 * MIB;
		uint64_t return_address = library_address + INSIDE(ROOT) - PROGRAM_ADDRESS;

		add_mapping(thread, library_address, "/program");
		write_frame_record(thread, 0, 0, return_address | (BIT(55) - address_limit));
		assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(PLAIN), return_address);
	}
}

TEST(aarch64_cfi_resumes_after_frame_records)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_aarch64, aarch64);

	set_register(thread, thread->arch->fp_register, STACK_ADDRESS + 16);
	write_frame_record(thread, 16, STACK_ADDRESS + 96, INSIDE(WITHOUT_CFI));
	write_frame_record(thread, 96, STACK_ADDRESS + 256, INSIDE(PLAIN));
	write_frame_record(thread, 256, 0, INSIDE(PLAIN));
	write_frame_record(thread, 288, 0, INSIDE(ROOT));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, JIT_ADDRESS, INSIDE(WITHOUT_CFI),
			  INSIDE(PLAIN), INSIDE(PLAIN), INSIDE(ROOT));
}

TEST(aarch64_signal_frame_restores_interrupted_registers)
{
	constexpr size_t X30_OFFSET = 552;
	constexpr size_t SP_OFFSET = 560;
	constexpr size_t PC_OFFSET = 568;
	AUTO_THREAD struct thread *thread = create_thread(&arch_aarch64, aarch64);

	/* The handler runs on another stack, above the one that was interrupted. */
	set_register(thread, thread->arch->sp_register, STACK_ADDRESS + 1024);
	set_register(thread, thread->arch->link_register, START_OF(RT_SIGRETURN));
	write_word(thread, 1024 + PC_OFFSET, START_OF(LEAF));
	write_word(thread, 1024 + X30_OFFSET, INSIDE(PLAIN));
	write_word(thread, 1024 + SP_OFFSET, STACK_ADDRESS);
	write_frame_record(thread, 0, 0, INSIDE(ROOT));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(LEAF), START_OF(RT_SIGRETURN),
			  START_OF(LEAF), INSIDE(PLAIN), INSIDE(ROOT));
	assert_int_equal(thread->callchain.frames[1].kind, LOCATION_EXACT);
	assert_int_equal(thread->callchain.frames[2].kind, LOCATION_EXACT);
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, START_OF(RT_SIGRETURN) + 4,
			  START_OF(LEAF), INSIDE(PLAIN), INSIDE(ROOT));

	write_word(thread, 1024 + PC_OFFSET, START_OF(RT_SIGRETURN));
	write_word(thread, 1024 + SP_OFFSET, STACK_ADDRESS + 1024);
	assert_int_equal(unwind_from(thread, INSIDE(LEAF)), STACK_TERMINATION_DEPTH_LIMIT);
}

TEST(s390x_back_chain_continues_past_invalid_return_address)
{
	AUTO_THREAD struct thread *thread = create_thread(&arch_s390x, s390x);

	set_register(thread, thread->arch->link_register, INSIDE(PLAIN));
	write_word(thread, 160 + 112, JIT_ADDRESS + 8);
	write_word(thread, 160, STACK_ADDRESS + 400);
	write_word(thread, 400 + 112, INVALID_ADDRESS + 1);
	write_word(thread, 400, STACK_ADDRESS + 800);
	write_word(thread, 800 + 112, INSIDE(ROOT));
	assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(LEAF), INSIDE(PLAIN),
			  JIT_ADDRESS + 8, INVALID_ADDRESS + 1, INSIDE(ROOT));
	assert_int_equal(thread->callchain.frames[3].kind, LOCATION_INVALID);
}

TEST(s390x_signal_frames_restore_interrupted_registers)
{
	for (int function = SIGRETURN; function <= RT_SIGRETURN; function++) {
		AUTO_THREAD struct thread *thread = create_thread(&arch_s390x, s390x);
		size_t r0_offset = function == SIGRETURN ? 192 : 352;

		set_register(thread, thread->arch->link_register, START_OF(function));
		write_word(thread, r0_offset - 8, INSIDE(LEAF));
		write_frame_record(thread, r0_offset + 112, INSIDE(PLAIN), STACK_ADDRESS + 2048);
		write_word(thread, 2048 + 160 + 112, INSIDE(ROOT));
		assert_unwinds_to(thread, STACK_TERMINATION_ROOT, INSIDE(LEAF), START_OF(function),
				  INSIDE(LEAF), INSIDE(PLAIN), INSIDE(ROOT));
	}
}

/* Returns a word that usually points into the stack or the code. */
static uint64_t make_random_word(uint64_t *seed)
{
	uint64_t choice = random_get_below(seed, 8);

	if (choice < 3)
		return STACK_ADDRESS + 8 * random_get_below(seed, STACK_BYTES / 8);
	if (choice < 6)
		return START_OF(0) + 32 * random_get_below(seed, 2UL * FUNCTION_COUNT);
	return choice == 6 ? JIT_ADDRESS + 8 : random_get_u64(seed);
}

static void assert_random_input_terminates(const struct arch *arch,
					   const struct tiny_function *functions)
{
	AUTO_THREAD struct thread *thread = create_thread(arch, functions);
	uint64_t seed = arch->elf_machine, addresses[8], unreadable_pages;
	size_t max_frame_count = 0;

	thread->sample.callchain = addresses;
	thread->sample.stack_copies[0].unreadable_page_bitmap = &unreadable_pages;
	for (int iteration = 0; iteration < 4000; iteration++) {
		for (size_t offset = 0; iteration % 50 == 0 && offset < STACK_BYTES;
		     offset += arch->word_size)
			write_word(thread, offset, make_random_word(&seed));
		for (size_t index = 0; index < ARRAY_SIZE(thread->registers); index++)
			thread->registers[index] = addresses[index % ARRAY_SIZE(addresses)] =
				make_random_word(&seed);
		unreadable_pages = random_get_below(&seed, 16) / 6;
		thread->sample.user_frame_count =
			random_get_below(&seed, ARRAY_SIZE(addresses) + 1);
		thread->sample.stack_copies[0].size = random_get_below(&seed, STACK_BYTES + 1);
		assert_in_range(unwind_from(thread, make_random_word(&seed)), 0,
				STACK_TERMINATION_COUNT - 1);
		assert_in_range(thread->callchain.frame_count, 1, MAX_FRAME_COUNT);
		max_frame_count = MAX(max_frame_count, thread->callchain.frame_count);
	}
	assert_true(max_frame_count >= 3);
}

TEST(random_registers_and_stacks_always_terminate)
{
	assert_random_input_terminates(&arch_x86_64, x86_64);
	assert_random_input_terminates(&arch_i386, x86_32);
	assert_random_input_terminates(&arch_aarch64, aarch64);
	assert_random_input_terminates(&arch_s390x, s390x);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_stack_mixes_cfi_and_frame_pointer_steps),
		cmocka_unit_test(child_of_clone_has_no_caller),
		cmocka_unit_test(parent_of_clone_and_child_of_fork_keep_their_callers),
		cmocka_unit_test(cfa_based_on_rbx_is_recovered_from_callee_frames),
		cmocka_unit_test(fp_callchain_continues_recursion_beyond_truncated_copy),
		cmocka_unit_test(unreadable_page_ends_stack_only_if_it_is_read),
		cmocka_unit_test(termination_names_the_cause_of_each_failure),
		cmocka_unit_test(concurrent_unwinding_fails_until_dsos_are_loaded),
		cmocka_unit_test(cpython_trampoline_is_skipped_without_frame_pointer),
		cmocka_unit_test(aarch64_leaf_uses_link_register_and_signature_is_stripped),
		cmocka_unit_test(aarch64_signature_is_stripped_for_each_address_size),
		cmocka_unit_test(aarch64_cfi_resumes_after_frame_records),
		cmocka_unit_test(aarch64_signal_frame_restores_interrupted_registers),
		cmocka_unit_test(s390x_back_chain_continues_past_invalid_return_address),
		cmocka_unit_test(s390x_signal_frames_restore_interrupted_registers),
		cmocka_unit_test(random_registers_and_stacks_always_terminate),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
