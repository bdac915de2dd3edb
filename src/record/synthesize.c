/* Converts the status, comm and maps files of /proc to session events. */
#include "record/synthesize.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "os/procfs.h"

static u32_vec list_threads(uint32_t pid)
{
	return procfs_list_ids("/proc/%" PRIu32 "/task", pid);
}

static char *read_thread_file(uint32_t pid, uint32_t tid, const char *name)
{
	return file_read_text("/proc/%" PRIu32 "/task/%" PRIu32 "/%s", pid, tid, name);
}

/* Returns whether the thread is sleeping (S, D), stopped (T) or stopped by a tracer (t). */
static bool is_thread_blocked(uint32_t tid)
{
	struct procfs_status status;

	return procfs_read_status(tid, &status) && strchr("SDTt", status.state);
}

void synthesize_switch_out_events(uint32_t pid, const int_vec *selected_tids, struct batch *batch)
{
	AUTO_VEC(u32_vec) tids = list_threads(pid);

	vec_foreach(tid, &tids) {
		struct session_event event = {
			.timestamp_ns = clock_get_monotonic_ns(),
			.pid = pid,
			.tid = *tid,
			.type = SESSION_EVENT_SWITCH_OUT,
			.is_preempted = false,
		};

		if ((!selected_tids || int_vec_contains(selected_tids, *tid)) &&
		    is_thread_blocked(*tid))
			batch_add_event(batch, &event, "");
	}
}

static void synthesize_comm_events(uint32_t pid, uint64_t timestamp_ns, struct batch *batch)
{
	AUTO_VEC(u32_vec) tids = list_threads(pid);

	vec_foreach(tid, &tids) {
		AUTO_FREE char *comm = read_thread_file(pid, *tid, "comm");
		struct session_event event = {
			.timestamp_ns = timestamp_ns,
			.pid = pid,
			.tid = *tid,
			.type = SESSION_EVENT_COMM,
			.comm = {},
		};

		if (!comm || !*comm)
			continue;
		/* Remove the file's final newline. The name itself may contain others. */
		comm[strlen(comm) - 1] = '\0';
		batch_add_event(batch, &event, comm);
	}
}

/* Parses `line`, "START-END rwxp OFFSET MAJOR:MINOR INODE PATH", and skips it unless executable. */
static void synthesize_mmap_event(uint32_t pid, uint64_t timestamp_ns, char *line,
				  struct batch *batch)
{
	constexpr size_t PERMISSIONS_LENGTH = sizeof(" rwxp") - 1;
	constexpr size_t EXECUTE_FLAG_OFFSET = sizeof(" rw") - 1;
	struct session_event event = {
		.timestamp_ns = timestamp_ns,
		.pid = pid,
		.tid = pid,
		.type = SESSION_EVENT_MMAP,
		.mmap = { .is_executable = true },
	};
	char *remaining;

	event.mmap.start = strtoull(line, &remaining, 16);
	if (*remaining != '-')
		return;
	event.mmap.size = strtoull(remaining + 1, &remaining, 16) - event.mmap.start;
	if (strlen(remaining) <= PERMISSIONS_LENGTH || remaining[EXECUTE_FLAG_OFFSET] != 'x')
		return;
	event.mmap.file_offset = strtoull(remaining + PERMISSIONS_LENGTH, &remaining, 16);

	const char *device_end = strchrnul(remaining + 1, ' ');
	event.mmap.inode = strtoull(device_end, &remaining, 10);
	batch_add_event(batch, &event, remaining + strspn(remaining, " "));
}

/* Tries each thread, because the maps file of a main thread that has exited is empty. */
static char *read_maps(uint32_t pid)
{
	AUTO_VEC(u32_vec) tids = list_threads(pid);

	vec_foreach(tid, &tids) {
		AUTO_FREE char *maps = read_thread_file(pid, *tid, "maps");

		if (maps && *maps)
			return MOVE_POINTER(maps);
	}
	return nullptr;
}

void synthesize_process_events(uint32_t pid, uint64_t timestamp_ns, struct batch *batch)
{
	AUTO_FREE char *maps = read_maps(pid);
	struct session_event resync_event = {
		.timestamp_ns = timestamp_ns,
		.pid = pid,
		.tid = pid,
		.type = SESSION_EVENT_MMAP_RESYNC,
	};

	synthesize_comm_events(pid, timestamp_ns, batch);
	if (!maps)
		return;
	batch_add_event(batch, &resync_event, "");
	for (char *remaining = maps; remaining;)
		synthesize_mmap_event(pid, timestamp_ns, strsep(&remaining, "\n"), batch);
}
