/* Tests that each failure to open an event is reported with its cause or remedy. */
#include "event/open_error.h"

#include <errno.h>

#include "support/test.h"

static void assert_diagnostic(int errno_value, struct perf_permissions permissions,
			      const char *expected_text)
{
	assert_error(format_event_open_error(errno_value, "cpu-clock", &permissions),
		     expected_text);
}

TEST(permission_error_names_the_setting_that_denies_the_event)
{
	assert_diagnostic(EACCES, (struct perf_permissions){ .paranoid_level = 3 },
			  "kernel.perf_event_paranoid=2");
	assert_diagnostic(EACCES, (struct perf_permissions){ .paranoid_level = 2 }, "CAP_PERFMON");
	assert_diagnostic(EACCES,
			  (struct perf_permissions){ .paranoid_level = 2, .is_privileged = true },
			  "SELinux");
}

TEST(permission_error_for_attached_target_depends_on_scope)
{
	assert_diagnostic(
		EACCES,
		(struct perf_permissions){ .paranoid_level = 2, .scope_kind = SCOPE_THREADS },
		"own processes");
	assert_diagnostic(
		EACCES,
		(struct perf_permissions){ .paranoid_level = 3, .scope_kind = SCOPE_THREADS },
		"kernel.perf_event_paranoid=2");
	assert_diagnostic(
		EACCES,
		(struct perf_permissions){ .paranoid_level = 3, .scope_kind = SCOPE_SYSTEM_WIDE },
		"a cgroup or a CPU");
}

TEST(seccomp_filter_is_reported_for_any_errno_value)
{
	assert_diagnostic(
		EACCES,
		(struct perf_permissions){ .paranoid_level = 3, .has_seccomp_filter = true },
		"seccomp");
	assert_diagnostic(
		ENOSYS,
		(struct perf_permissions){ .paranoid_level = 2, .has_seccomp_filter = true },
		"seccomp");
}

TEST(missing_system_call_is_reported_as_no_perf_events)
{
	assert_diagnostic(ENOSYS, (struct perf_permissions){ .paranoid_level = 2 },
			  "no perf events");
}

TEST(exhausted_resource_limit_is_named)
{
	assert_diagnostic(EMFILE, (struct perf_permissions){ .paranoid_level = 2 }, "ulimit -n");
	assert_error(event_explain_ring_error(error_from_errno(EPERM, "cannot mmap")),
		     "locked memory");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(permission_error_names_the_setting_that_denies_the_event),
		cmocka_unit_test(permission_error_for_attached_target_depends_on_scope),
		cmocka_unit_test(seccomp_filter_is_reported_for_any_errno_value),
		cmocka_unit_test(missing_system_call_is_reported_as_no_perf_events),
		cmocka_unit_test(exhausted_resource_limit_is_named),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
