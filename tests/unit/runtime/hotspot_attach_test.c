/* Tests the attach protocol against a mock JVM in this process. */
#include "runtime/hotspot_attach.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/thread_pool.h"
#include "support/test.h"

constexpr uint32_t INNER_PID = 1;
constexpr useconds_t COMMAND_DURATION_US = 100000;

struct mock_jvm {
	int listen_fd;
	atomic_bool is_map_complete;
};

/* Sends the status before it runs the command, as JDK 25 does. */
static void *serve_request(void *argument)
{
	struct mock_jvm *jvm = argument;
	AUTO_CLOSE int socket_fd = accept(jvm->listen_fd, nullptr, nullptr);
	char request[64];

	if (read(socket_fd, request, sizeof(request)) > 0 && write(socket_fd, "0\n", 2) == 2) {
		usleep(COMMAND_DURATION_US);
		jvm->is_map_complete = true;
	}
	return nullptr;
}

TEST(request_returns_only_after_the_command_has_finished)
{
	char *directory = temp_directory_create();
	AUTO_CLOSE int directory_fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int listen_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct mock_jvm jvm = { .listen_fd = listen_fd };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/.java_pid%u", directory,
		 INNER_PID);
	assert(listen_fd >= 0);
	assert_int_equal(bind(listen_fd, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(listen(listen_fd, 1), 0);

	pthread_t thread = thread_start("mock-jvm", serve_request, &jvm);
	assert_ok(hotspot_request_perf_map(getpid(), INNER_PID, directory_fd));
	assert_true(jvm.is_map_complete);
	pthread_join(thread, nullptr);
	temp_directory_remove(directory);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(request_returns_only_after_the_command_has_finished),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
