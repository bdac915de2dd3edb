/* Tests how a session applies side-band events and deferred callchains to samples. */
#include "session/session.h"

#include "support/test.h"

constexpr uint32_t PARENT_PID = 10;
constexpr uint32_t CHILD_PID = 11;
constexpr uint32_t UNKNOWN_PID = 12;
constexpr uint64_t CODE_ADDRESS = 0x400000;
constexpr uint64_t KERNEL_ADDRESS = 0xffffffff81000000;
static const uint64_t user_addresses[] = { CODE_ADDRESS + 1, CODE_ADDRESS + 2 };

#define STACK_IN_A "/a+1 /a+2 unverified"
#define STACK_IN_B "/b+1 /b+2 unverified"
#define STALE_STACK "[unknown]+1 mappings lost"

struct fixture {
	struct profile *profile;
	struct session *session;
	/* The argument of the last call of the request_mappings hook. */
	uint32_t requested_pid;
};

static void request_mappings(void *context, uint32_t pid)
{
	struct fixture *fixture = context;

	fixture->requested_pid = pid;
}

static struct fixture *create_fixture(void)
{
	struct fixture *fixture = xcalloc(1, sizeof(*fixture));

	fixture->profile = profile_create();
	fixture->session = session_create(&(struct session_options){
		.profile = fixture->profile,
		.arch = &arch_x86_64,
		.hooks = { .request_mappings = request_mappings, .context = fixture },
		.output = { .mode = OUTPUT_MODE_SYMBOLIZE },
	});
	return fixture;
}

static void destroy_fixture(struct fixture **variable)
{
	assert_ok(session_close((*variable)->session));
	profile_destroy((*variable)->profile);
	free(*variable);
}
#define AUTO_FIXTURE AUTO(destroy_fixture)

/* Submits an event of the main thread of `process_id`. The other arguments initialize it. */
#define submit_event(fixture, process_id, ...)                                                 \
	session_submit_event((fixture)->session, &(struct session_event){ .timestamp_ns = 1,   \
									  .pid = (process_id), \
									  .tid = (process_id), \
									  __VA_ARGS__ })

static void submit_mmap(struct fixture *fixture, uint32_t pid, const char *path)
{
	submit_event(
		fixture, pid, .type = SESSION_EVENT_MMAP,
		.mmap = {
			.start = CODE_ADDRESS, .size = 4096, .path = path, .is_executable = true });
}

static void submit_fork(struct fixture *fixture)
{
	submit_event(fixture, CHILD_PID, .type = SESSION_EVENT_FORK,
		     .fork = { .parent_pid = PARENT_PID, .parent_tid = PARENT_PID });
}

static void submit_user_sample(struct fixture *fixture, uint32_t pid)
{
	submit_event(fixture, pid, .type = SESSION_EVENT_SAMPLE,
		     .sample = { .ip = user_addresses[0],
				 .period = 1,
				 .callchain = user_addresses,
				 .valid_fields = SAMPLE_CALLCHAIN,
				 .user_frame_count = ARRAY_SIZE(user_addresses) });
}

static void submit_kernel_sample(struct fixture *fixture, uint64_t ip, uint64_t cookie)
{
	submit_event(fixture, PARENT_PID, .type = SESSION_EVENT_SAMPLE,
		     .sample = { .ip = ip,
				 .period = 1,
				 .callchain = &ip,
				 .valid_fields = SAMPLE_CALLCHAIN | SAMPLE_COOKIE,
				 .kernel_frame_count = 1,
				 .cpu_mode = CPU_MODE_KERNEL,
				 .cookie = cookie });
}

static void submit_deferred_callchain(struct fixture *fixture, uint64_t cookie)
{
	submit_event(fixture, PARENT_PID, .type = SESSION_EVENT_DEFERRED_CALLCHAIN,
		     .deferred = { .cookie = cookie,
				   .callchain = user_addresses,
				   .frame_count = ARRAY_SIZE(user_addresses) });
}

/* `expected` has each frame's image and low offset byte, leaf first, and then the termination. */
static void assert_stack(const struct profile *profile, uint32_t node, const char *expected)
{
	AUTO_FREE char *frames = xstrdup("");

	for (; !stack_is_root(node); node = profile->nodes.items[node].parent) {
		struct location location =
			profile->locations.items[profile->nodes.items[node].location];
		AUTO_FREE char *previous_frames = frames;

		frames = xasprintf("%s%s+%d ", previous_frames,
				   profile->images.items[location.image].path,
				   (uint8_t)location.offset);
	}

	AUTO_FREE char *actual = xasprintf("%s%s", frames, stack_termination_get_key(node));
	assert_string_equal(actual, expected);
}

static void assert_row_stack(const struct fixture *fixture, size_t row, const char *expected)
{
	assert_true(row < fixture->profile->samples.row_count);
	assert_stack(fixture->profile, fixture->profile->samples.stack[row], expected);
}

static void assert_next_sample_stack(struct fixture *fixture, uint32_t pid, const char *expected)
{
	size_t row = fixture->profile->samples.row_count;

	submit_user_sample(fixture, pid);
	assert_row_stack(fixture, row, expected);
}

static const char *get_last_sample_comm(const struct fixture *fixture)
{
	const struct profile *profile = fixture->profile;

	return profile->threads.items[profile->samples.thread[profile->samples.row_count - 1]].comm;
}

TEST(forked_child_inherits_copy_of_mappings_and_name)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	submit_event(fixture, PARENT_PID, .type = SESSION_EVENT_COMM, .comm = { .comm = "shell" });
	submit_mmap(fixture, PARENT_PID, "/a");
	submit_fork(fixture);
	submit_mmap(fixture, PARENT_PID, "/b");
	assert_next_sample_stack(fixture, CHILD_PID, STACK_IN_A);
	assert_string_equal(get_last_sample_comm(fixture), "shell");
	assert_next_sample_stack(fixture, PARENT_PID, STACK_IN_B);
}

TEST(exec_clears_mappings_and_renames_thread)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	submit_mmap(fixture, PARENT_PID, "/a");
	assert_next_sample_stack(fixture, PARENT_PID, STACK_IN_A);
	submit_event(fixture, PARENT_PID, .type = SESSION_EVENT_COMM,
		     .comm = { .comm = "next", .is_exec = true });
	assert_next_sample_stack(fixture, PARENT_PID, "[unknown]+1 [unknown]+2 unverified");
	submit_mmap(fixture, PARENT_PID, "/b");
	assert_next_sample_stack(fixture, PARENT_PID, STACK_IN_B);
	assert_string_equal(get_last_sample_comm(fixture), "next");
}

TEST(fork_with_reused_pid_replaces_exited_process)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	submit_mmap(fixture, CHILD_PID, "/a");
	submit_mmap(fixture, PARENT_PID, "/b");
	submit_event(fixture, CHILD_PID, .type = SESSION_EVENT_EXIT);
	assert_next_sample_stack(fixture, CHILD_PID, STACK_IN_A);
	submit_fork(fixture);
	assert_next_sample_stack(fixture, CHILD_PID, STACK_IN_B);
}

TEST(deferred_callchain_completes_all_samples_with_its_cookie)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	submit_mmap(fixture, PARENT_PID, "/a");
	submit_kernel_sample(fixture, KERNEL_ADDRESS + 1, 7);
	submit_kernel_sample(fixture, KERNEL_ADDRESS + 2, 7);
	submit_deferred_callchain(fixture, 7);
	assert_row_stack(fixture, 0, "[kernel.kallsyms]+1 " STACK_IN_A);
	assert_row_stack(fixture, 1, "[kernel.kallsyms]+2 " STACK_IN_A);
	assert_int_equal(fixture->profile->stats[RECORDING_STAT_ORPHAN_CALLCHAINS], 0);
}

TEST(deferred_callchain_with_unknown_cookie_is_counted_and_completes_no_sample)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	submit_mmap(fixture, PARENT_PID, "/a");
	submit_kernel_sample(fixture, KERNEL_ADDRESS, 7);
	submit_deferred_callchain(fixture, 8);
	assert_int_equal(fixture->profile->stats[RECORDING_STAT_ORPHAN_CALLCHAINS], 1);
	submit_kernel_sample(fixture, KERNEL_ADDRESS, 9);
	submit_deferred_callchain(fixture, 9);
	assert_row_stack(fixture, 0, "[kernel.kallsyms]+0 deferred chain missing");
	assert_row_stack(fixture, 1, "[kernel.kallsyms]+0 " STACK_IN_A);
}

TEST(deferred_callchain_of_written_sample_adds_stack_update)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();
	struct profile *profile = fixture->profile;

	submit_mmap(fixture, PARENT_PID, "/a");
	submit_user_sample(fixture, PARENT_PID);
	submit_kernel_sample(fixture, KERNEL_ADDRESS + 1, 7);
	/* This is the state after session_flush(). */
	profile->written_sample_count = profile->samples.row_count;
	profile->samples.row_count = 0;
	submit_kernel_sample(fixture, KERNEL_ADDRESS + 2, 7);
	submit_deferred_callchain(fixture, 7);
	assert_int_equal(profile->stack_updates.count, 1);
	assert_int_equal(profile->stack_updates.items[0].sample_index, 1);
	assert_stack(profile, profile->stack_updates.items[0].stack,
		     "[kernel.kallsyms]+1 " STACK_IN_A);
	assert_row_stack(fixture, 0, "[kernel.kallsyms]+2 " STACK_IN_A);
}

TEST(lost_mmap_records_make_each_process_stale_until_its_resync)
{
	AUTO_FIXTURE struct fixture *fixture = create_fixture();

	submit_mmap(fixture, PARENT_PID, "/a");
	assert_next_sample_stack(fixture, PARENT_PID, STACK_IN_A);
	submit_event(fixture, NO_ID, .type = SESSION_EVENT_MMAP_LOST);
	submit_fork(fixture);
	for (uint32_t pid = PARENT_PID; pid <= UNKNOWN_PID; pid++) {
		assert_next_sample_stack(fixture, pid, STALE_STACK);
		assert_int_equal(fixture->requested_pid, pid);
	}
	submit_event(fixture, PARENT_PID, .type = SESSION_EVENT_MMAP_RESYNC);
	submit_mmap(fixture, PARENT_PID, "/b");
	assert_next_sample_stack(fixture, PARENT_PID, STACK_IN_B);
	assert_next_sample_stack(fixture, CHILD_PID, STALE_STACK);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(forked_child_inherits_copy_of_mappings_and_name),
		cmocka_unit_test(exec_clears_mappings_and_renames_thread),
		cmocka_unit_test(fork_with_reused_pid_replaces_exited_process),
		cmocka_unit_test(deferred_callchain_completes_all_samples_with_its_cookie),
		cmocka_unit_test(
			deferred_callchain_with_unknown_cookie_is_counted_and_completes_no_sample),
		cmocka_unit_test(deferred_callchain_of_written_sample_adds_stack_update),
		cmocka_unit_test(lost_mmap_records_make_each_process_stale_until_its_resync),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
