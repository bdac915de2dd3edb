/* Sends `jcmd Compiler.perfmap` to the attach socket of a JVM. */
#include "runtime/hotspot_attach.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"
#include "os/procfs.h"

constexpr unsigned MAX_CONNECT_ATTEMPTS = 200;
constexpr useconds_t CONNECT_RETRY_DELAY_US = 10000;
constexpr int RESPONSE_TIMEOUT_S = 5;

/* The protocol version, the operation and its three arguments, each terminated by NUL. */
static const char perf_map_request[] = "1\0jcmd\0Compiler.perfmap\0\0";

/*
 * Returns whether `pid` is a JVM that handles SIGQUIT. The signal would terminate any other
 * process, and also a JVM that is still starting or runs with -Xrs.
 */
static bool is_jvm_handling_sigquit(uint32_t pid)
{
	static const char field_name[] = "\nSigCgt:";
	AUTO_FREE char *status = file_read_text("/proc/%u/status", pid);
	const char *field = status ? strstr(status, field_name) : nullptr;
	AUTO_VEC(u32_vec) tids = procfs_list_ids("/proc/%u/task", pid);

	if (!field)
		return false;

	uint64_t caught_signal_mask = strtoull(field + strlen(field_name), nullptr, 16);
	if (!(caught_signal_mask & BIT(SIGQUIT - 1)))
		return false;
	vec_foreach(tid, &tids) {
		AUTO_FREE char *comm = file_read_text("/proc/%u/task/%u/comm", pid, *tid);

		if (comm && strcmp(comm, "Signal Dispatch\n") == 0)
			return true;
	}
	return false;
}

/* Returns a socket that is connected to process `pid` and to no other, or -1. */
static int connect_to_jvm(uint32_t pid, uint32_t inner_pid, int tmp_fd)
{
	AUTO_FREE char *name = xasprintf(".java_pid%u", inner_pid);
	AUTO_CLOSE int path_fd = openat(tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	AUTO_CLOSE int socket_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct timeval timeout = { .tv_sec = RESPONSE_TIMEOUT_S };
	struct ucred peer;
	socklen_t peer_size = sizeof(peer);

	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", path_fd);
	if (path_fd < 0 || socket_fd < 0 ||
	    setsockopt(socket_fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(socket_fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    connect(socket_fd, (struct sockaddr *)&address, sizeof(address)) ||
	    getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) ||
	    peer.pid != (pid_t)pid)
		return -1;
	return MOVE_FD(socket_fd);
}

static int connect_with_retries(uint32_t pid, uint32_t inner_pid, int tmp_fd)
{
	for (unsigned attempt = 0; attempt < MAX_CONNECT_ATTEMPTS; attempt++) {
		int socket_fd = connect_to_jvm(pid, inner_pid, tmp_fd);

		if (socket_fd >= 0)
			return socket_fd;
		usleep(CONNECT_RETRY_DELAY_US);
	}
	return -1;
}

/* A JVM creates its attach socket when it receives SIGQUIT while the trigger file exists. */
static int start_listener_and_connect(uint32_t pid, uint32_t inner_pid, int tmp_fd)
{
	AUTO_FREE char *trigger_name = xasprintf(".attach_pid%u", inner_pid);
	AUTO_CLOSE int trigger_fd =
		openat(tmp_fd, trigger_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int socket_fd = -1;

	if (trigger_fd < 0)
		return -1;
	if (is_jvm_handling_sigquit(pid) && kill((pid_t)pid, SIGQUIT) == 0)
		socket_fd = connect_with_retries(pid, inner_pid, tmp_fd);
	unlinkat(tmp_fd, trigger_name, 0);
	return socket_fd;
}

/*
 * Reads the response to its end. JDK 25 sends the status before it runs the command, so only EOF
 * shows that the perf map is complete.
 */
static struct error *read_response(int socket_fd)
{
	char status = '\0';

	for (;;) {
		char buffer[256];
		ssize_t read_bytes = TEMP_FAILURE_RETRY(read(socket_fd, buffer, sizeof(buffer)));

		if (read_bytes < 0 && errno == EAGAIN)
			return error_create("no response to Compiler.perfmap within %d s",
					    RESPONSE_TIMEOUT_S);
		if (read_bytes < 0)
			return error_from_errno(errno,
						"cannot read the response to Compiler.perfmap");
		if (!read_bytes)
			break;
		if (!status)
			status = buffer[0];
	}
	if (!status)
		return error_create("the JVM closed the attach socket without a response");
	if (status != '0')
		return error_create("Compiler.perfmap failed; the command needs JDK 17 or later");
	return nullptr;
}

struct error *hotspot_request_perf_map(uint32_t pid, uint32_t inner_pid, int tmp_fd)
{
	AUTO_CLOSE int socket_fd = connect_to_jvm(pid, inner_pid, tmp_fd);

	if (socket_fd < 0)
		socket_fd = start_listener_and_connect(pid, inner_pid, tmp_fd);
	if (socket_fd < 0)
		return error_create("cannot connect to the JVM attach socket /tmp/.java_pid%u",
				    inner_pid);
	if (send(socket_fd, perf_map_request, sizeof(perf_map_request), MSG_NOSIGNAL) < 0)
		return error_from_errno(errno, "cannot send Compiler.perfmap");
	return read_response(socket_fd);
}
