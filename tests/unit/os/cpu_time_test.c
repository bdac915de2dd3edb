/* Tests the parsing of the scheduler's counters, and the sum over a process tree. */
#include "os/cpu_time.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/process_tree.h"
#include "support/test.h"

constexpr uint64_t CHILD_CPU_NS = 50 * NS_PER_MS;

TEST(command_name_does_not_shift_the_fields_of_stat)
{
	struct task_times times;

	assert_int_equal(prctl(PR_SET_NAME, ") S 1 2\n3) 4 5"), 0);
	assert_true(cpu_time_read_process(getpid(), &times));
	assert_int_equal(times.parent_pid, getppid());
	assert_true(times.has_memory);
}

TEST(cgroup_time_is_read_from_cpu_stat)
{
	char *directory = temp_directory_create();
	AUTO_CLOSE int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct cpu_time time;

	assert_false(cpu_time_read_cgroup(directory_fd, &time));
	temp_directory_run_command(
		directory,
		"(echo usage_usec 30; echo user_usec 20; echo system_usec 10) >cpu.stat");
	assert_true(cpu_time_read_cgroup(directory_fd, &time));
	assert_int_equal(time.total_ns, 30 * NS_PER_US);
	assert_int_equal(time.system_ns, 10 * NS_PER_US);
	temp_directory_remove(directory);
}

TEST(every_online_cpu_has_times)
{
	AUTO_VEC(processor_times_vec) processors = cpu_time_read_processors();

	assert_int_equal(processors.count, sysconf(_SC_NPROCESSORS_ONLN));
}

TEST(reaped_process_is_not_counted_twice)
{
	struct process_tree tree = { .has_own_children = true };
	siginfo_t info;

	process_tree_poll(&tree);

	pid_t pid = fork();
	if (!pid) {
		while (clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) < CHILD_CPU_NS)
			continue;
		_exit(0);
	}
	process_tree_add(&tree, pid);
	assert_int_equal(waitid(P_PID, pid, &info, WEXITED | WNOWAIT), 0);
	assert_true(process_tree_poll(&tree).time.total_ns >= CHILD_CPU_NS);
	assert_int_equal(waitpid(pid, nullptr, 0), pid);
	assert_true(process_tree_poll(&tree).time.total_ns < CHILD_CPU_NS / 2);
	assert_int_equal(tree.processes.count, 0);
	process_tree_free(&tree);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(command_name_does_not_shift_the_fields_of_stat),
		cmocka_unit_test(cgroup_time_is_read_from_cpu_stat),
		cmocka_unit_test(every_online_cpu_has_times),
		cmocka_unit_test(reaped_process_is_not_counted_twice),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
