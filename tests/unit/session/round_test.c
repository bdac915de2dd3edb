/* Tests which samples are unwound in parallel, and that the output does not depend on it. */
#include "session/round.h"

#include "base/file.h"
#include "session/session.h"
#include "support/profile_files.h"
#include "support/test.h"
#include "support/tiny_elf.h"
#include "unwind/cfi.h"

constexpr uint64_t CODE_ADDRESS = 0x400000;
constexpr uint64_t STACK_ADDRESS = 0x7000000;
constexpr size_t MAX_STACK_WORDS = 24;
constexpr size_t MAPPING_COUNT = 3;
constexpr uint32_t FIRST_PID = 10;
constexpr size_t PROCESS_COUNT = 4;
constexpr size_t WORKER_COUNT = 4;

enum test_function { ROOT, SIMPLE_RULE, EXPRESSION_RULE, FUNCTION_COUNT };

/* Each frame is only its return address. The last CFA is the DWARF expression `breg7 + 8`. */
static const struct tiny_function functions[FUNCTION_COUNT] = {
	[ROOT] = { .cfi = BLOB("\x0c\x07\x08\x07\x10") },
	[SIMPLE_RULE] = { .cfi = BLOB("\x0c\x07\x08\x90\x08") },
	[EXPRESSION_RULE] = { .cfi = BLOB("\x0f\x02\x77\x08\x90\x08") },
};

struct stack_bytes {
	uint8_t bytes[MAX_STACK_WORDS * sizeof(uint64_t)];
};

static void open_image(void *, struct image *image)
{
	if (image->kind == IMAGE_ELF && strcmp(image->path, "/missing") != 0)
		image_verify_and_attach_fd(
			image, tiny_elf_create(&arch_x86_64, functions, FUNCTION_COUNT));
}

static struct session_event make_mmap_event(uint32_t pid, size_t mapping_index, const char *path)
{
	return (struct session_event){
		.pid = pid,
		.tid = pid,
		.type = SESSION_EVENT_MMAP,
		.mmap = { .start = CODE_ADDRESS + mapping_index * TINY_FILE_SIZE,
			  .size = TINY_FILE_SIZE,
			  .path = path,
			  .is_executable = true },
	};
}

static uint64_t make_random_pc(enum test_function function, size_t mapping_count, uint64_t *seed)
{
	uint64_t mapping_address =
		CODE_ADDRESS + random_get_below(seed, mapping_count) * TINY_FILE_SIZE;

	return mapping_address + TINY_CODE_OFFSET + (uint64_t)function * TINY_FUNCTION_SIZE + 16 +
	       random_get_below(seed, 16);
}

/* Returns a sample with a random, complete stack. It points to `stack` and to `registers`. */
static struct session_event make_sample_event(uint32_t pid, size_t mapping_count,
					      struct stack_bytes *stack,
					      uint64_t registers[static 2], uint64_t *seed)
{
	const struct arch *arch = &arch_x86_64;
	size_t word_count = 1 + random_get_below(seed, MAX_STACK_WORDS);

	for (size_t index = 0; index < word_count; index++) {
		enum test_function caller =
			random_get_below(seed, 4) ? SIMPLE_RULE : EXPRESSION_RULE;
		uint64_t pc = make_random_pc(index + 1 == word_count ? ROOT : caller, mapping_count,
					     seed);

		tiny_elf_store_number(stack->bytes + index * sizeof(pc), sizeof(pc), pc, false);
	}
	registers[0] = STACK_ADDRESS;
	registers[1] = make_random_pc(SIMPLE_RULE, mapping_count, seed);

	uint64_t register_mask =
		BIT(arch->dwarf_to_perf_register[arch->sp_register]) | BIT(arch->perf_pc_register);
	return (struct session_event){
		.pid = pid,
		.tid = pid,
		.type = SESSION_EVENT_SAMPLE,
		.sample = { .ip = registers[1],
			    .period = 1,
			    .valid_fields = SAMPLE_REGISTERS | SAMPLE_STACK,
			    .registers = { .values = registers, .mask = register_mask },
			    .stack_copy_count = 1,
			    .stack_copies = { { .size = word_count * sizeof(uint64_t),
						.bytes = stack->bytes } } },
	};
}

struct commit_counts {
	size_t event_count, result_count;
};

static void count_commit(void *context, const struct session_event *, const void *,
			 const struct unwind_result *result)
{
	struct commit_counts *counts = context;

	counts->event_count++;
	if (!result)
		return;
	counts->result_count++;
	assert_int_equal(result->callchain.termination, STACK_TERMINATION_ROOT);
}

struct round_case {
	size_t sample_count;
	/* The number of samples that precede an MMAP event of their process, or 0 for no event. */
	size_t samples_before_mmap;
	bool is_dso_loaded;
};

/* Runs one round, and returns how many of its samples the workers unwound. */
static size_t count_parallel_results(struct round_case test_case)
{
	AUTO(dso_cache_free)
	struct dso_cache dso_cache = { .locator = { .on_first_use = open_image } };
	AUTO(task_table_free) struct task_table tasks = { .dso_cache = &dso_cache };
	AUTO_FREE struct stack_bytes *stacks = xcalloc(test_case.sample_count, sizeof(*stacks));
	struct session_event mmap_event = make_mmap_event(FIRST_PID, 0, "/a");
	struct commit_counts counts = {};
	struct round *round = round_create(&(struct round_options){
		.tasks = &tasks,
		.worker_count = WORKER_COUNT,
		.commit_event = count_commit,
		.context = &counts,
	});
	size_t expected_event_count = test_case.sample_count;
	uint64_t seed = 1;

	task_table_process_event(&tasks, &mmap_event);
	if (test_case.is_dso_loaded)
		assert_non_null(dso_load_cfi(dso_cache.dsos.items[0]));
	for (size_t index = 0; index < test_case.sample_count; index++) {
		uint64_t registers[2];
		struct session_event event =
			make_sample_event(FIRST_PID, 1, &stacks[index], registers, &seed);

		round_add_event(round, &event, nullptr, &arch_x86_64);
		if (index + 1 == test_case.samples_before_mmap) {
			round_add_event(round, &mmap_event, nullptr, nullptr);
			expected_event_count++;
		}
	}
	round_finish(round);
	round_destroy(round);
	assert_int_equal(counts.event_count, expected_event_count);
	return counts.result_count;
}

TEST(large_round_unwinds_all_samples_in_parallel)
{
	assert_int_equal(count_parallel_results(
				 (struct round_case){ .sample_count = 300, .is_dso_loaded = true }),
			 300);
}

TEST(small_round_uses_no_workers)
{
	assert_int_equal(count_parallel_results(
				 (struct round_case){ .sample_count = 20, .is_dso_loaded = true }),
			 0);
}

TEST(samples_after_mmap_of_their_process_are_left_to_commit_phase)
{
	assert_int_equal(count_parallel_results((struct round_case){ .sample_count = 300,
								     .samples_before_mmap = 100,
								     .is_dso_loaded = true }),
			 100);
}

TEST(samples_in_unloaded_dso_are_left_to_commit_phase)
{
	assert_int_equal(count_parallel_results((struct round_case){ .sample_count = 300 }), 0);
}

static struct session_event make_random_side_band_event(uint32_t pid, uint64_t *seed)
{
	static const char *const paths[] = { "/a", "/b", "/c",	     "/d",
					     "/e", "/f", "/missing", "//anon" };
	struct session_event event = { .pid = pid, .tid = pid };

	switch (random_get_below(seed, 8)) {
	case 0:
		event.type = SESSION_EVENT_FORK;
		event.fork.parent_pid = FIRST_PID + random_get_below(seed, PROCESS_COUNT);
		event.fork.parent_tid = event.fork.parent_pid;
		return event;
	case 1:
		event.type = SESSION_EVENT_COMM;
		event.comm.comm = paths[random_get_below(seed, ARRAY_SIZE(paths))];
		event.comm.is_exec = random_get_below(seed, 4) == 0;
		return event;
	case 2:
		event.type = SESSION_EVENT_EXIT;
		return event;
	default:
		size_t mapping_index = random_get_below(seed, MAPPING_COUNT);

		return make_mmap_event(pid, mapping_index,
				       paths[random_get_below(seed, ARRAY_SIZE(paths))]);
	}
}

/* Records the random events of `seed`, and returns the content of the file. */
static byte_vec record_random_events(uint64_t seed, size_t worker_count)
{
	constexpr size_t EVENT_COUNT = 6000;
	constexpr size_t EVENTS_PER_FLUSH = 2500;
	AUTO(memory_files_free) struct memory_files files = {};
	AUTO_PROFILE struct profile *profile = profile_create();
	AUTO_FREE struct stack_bytes *stacks = xcalloc(EVENT_COUNT, sizeof(*stacks));
	int output_fd = memory_files_add(&files);
	struct profile_writer *writer = profile_writer_create(output_fd);
	byte_vec content = {};

	profile_add_event(profile, (struct profile_event){ .name = "cycles", .period = 1 });

	struct session *session = session_create(&(struct session_options){
		.profile = profile,
		.arch = &arch_x86_64,
		.locator = { .on_first_use = open_image },
		.output = { .mode = OUTPUT_MODE_WRITE, .writer = writer },
		.max_worker_count = worker_count,
	});
	session_set_parallel(session, true);
	for (size_t index = 0; index < PROCESS_COUNT * MAPPING_COUNT; index++) {
		struct session_event event = make_mmap_event(FIRST_PID + index / MAPPING_COUNT,
							     index % MAPPING_COUNT, "/a");

		session_submit_event(session, &event);
	}
	for (size_t index = 0; index < EVENT_COUNT; index++) {
		uint32_t pid = FIRST_PID + random_get_below(&seed, PROCESS_COUNT);
		uint64_t registers[2];
		struct session_event event =
			random_get_below(&seed, 200)
				? make_sample_event(pid, MAPPING_COUNT, &stacks[index], registers,
						    &seed)
				: make_random_side_band_event(pid, &seed);

		event.timestamp_ns = (index + 1) * NS_PER_MS;
		session_submit_event(session, &event);
		if ((index + 1) % EVENTS_PER_FLUSH == 0 || index + 1 == EVENT_COUNT)
			session_flush(session, event.timestamp_ns);
	}
	assert_ok(session_close(session));
	assert_true(profile->written_sample_count > EVENT_COUNT * 9 / 10);
	profile_writer_destroy(writer);
	assert_int_equal(lseek(output_fd, 0, SEEK_SET), 0);
	assert_ok(file_read_to_end(output_fd, 16 * MIB, &content));
	return content;
}

TEST(one_worker_and_several_workers_write_identical_files)
{
	for (uint64_t seed = 1; seed <= 4; seed++) {
		AUTO_VEC(byte_vec) serial = record_random_events(seed, 1);
		AUTO_VEC(byte_vec) parallel = record_random_events(seed, WORKER_COUNT);

		assert_int_equal(parallel.count, serial.count);
		assert_memory_equal(parallel.items, serial.items, serial.count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(large_round_unwinds_all_samples_in_parallel),
		cmocka_unit_test(small_round_uses_no_workers),
		cmocka_unit_test(samples_after_mmap_of_their_process_are_left_to_commit_phase),
		cmocka_unit_test(samples_in_unloaded_dso_are_left_to_commit_phase),
		cmocka_unit_test(one_worker_and_several_workers_write_identical_files),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
