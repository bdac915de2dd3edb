/* Requests the perf map of a JVM, and removes the file afterwards. */
#include "runtime/jvm_perf_map.h"

#include <stdatomic.h>

#include "base/file.h"
#include "base/log.h"
#include "runtime/hotspot_attach.h"
#include "runtime/process_arguments.h"
#include "runtime/runtime_files.h"

struct jvm_perf_map {
	atomic_uint refcount;
	uint32_t pid, inner_pid;
	uint64_t start_realtime_ns;
	bool attach_failed;
	/* The /tmp in which a request created the perf map, or -1. */
	int tmp_fd;
};

struct jvm_perf_map *jvm_perf_map_create(uint32_t pid, uint32_t inner_pid,
					 uint64_t start_realtime_ns)
{
	struct jvm_perf_map *perf_map = xmalloc(sizeof(*perf_map));

	*perf_map = (struct jvm_perf_map){
		.refcount = 1,
		.pid = pid,
		.inner_pid = inner_pid,
		.start_realtime_ns = start_realtime_ns,
		.tmp_fd = -1,
	};
	return perf_map;
}

struct jvm_perf_map *jvm_perf_map_get(struct jvm_perf_map *perf_map)
{
	atomic_fetch_add(&perf_map->refcount, 1);
	return perf_map;
}

void jvm_perf_map_put(struct jvm_perf_map *perf_map)
{
	if (!perf_map || atomic_fetch_sub(&perf_map->refcount, 1) > 1)
		return;
	if (perf_map->tmp_fd >= 0)
		runtime_files_remove_if_new(perf_map->tmp_fd, perf_map->start_realtime_ns,
					    "perf-%u.map", perf_map->inner_pid);
	close_and_reset_fd(&perf_map->tmp_fd);
	free(perf_map);
}

static struct error *request_perf_map(const struct jvm_perf_map *perf_map, int tmp_fd)
{
	if (process_has_argument_or_variable(perf_map->pid, "*+DisableAttachMechanism*"))
		return error_create("cannot attach to a JVM with -XX:+DisableAttachMechanism");
	return hotspot_request_perf_map(perf_map->pid, perf_map->inner_pid, tmp_fd);
}

void jvm_perf_map_update(struct jvm_perf_map *perf_map)
{
	AUTO_CLOSE int tmp_fd = runtime_files_open_tmp(perf_map->pid);

	if (tmp_fd < 0 || perf_map->attach_failed)
		return;

	bool had_perf_map = runtime_files_has_perf_map(tmp_fd, perf_map->inner_pid);
	struct error *error = request_perf_map(perf_map, tmp_fd);

	if (error) {
		perf_map->attach_failed = true;
		log_error("no method symbols for JVM process %u: %s", perf_map->pid,
			  error->message);
		error_free(error);
	} else if (!had_perf_map) {
		close_and_reset_fd(&perf_map->tmp_fd);
		perf_map->tmp_fd = MOVE_FD(tmp_fd);
	}
}
