/* Parses the status files and directories of /proc. */
#include "os/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/map.h"
#include "base/sort.h"

/* Returns the last number on the line of `status` that starts with `key`, a newline and a name. */
static uint32_t parse_last_number(const char *status, const char *key, uint32_t default_value)
{
	const char *line = strstr(status, key);
	if (!line)
		return default_value;

	const char *digits = strchrnul(line + 1, '\n');
	while (isdigit(digits[-1]))
		digits--;
	return strtoul(digits, nullptr, 10);
}

bool procfs_read_status(uint32_t id, struct procfs_status *ret)
{
	static const char state_key[] = "\nState:\t";
	AUTO_FREE char *status = file_read_text("/proc/%" PRIu32 "/status", id);
	const char *state_line = status ? strstr(status, state_key) : nullptr;

	if (!state_line)
		return false;
	*ret = (struct procfs_status){
		.state = state_line[strlen(state_key)],
		.pid = parse_last_number(status, "\nTgid:", id),
		.parent_pid = parse_last_number(status, "\nPPid:", 0),
		.thread_count = parse_last_number(status, "\nThreads:", 1),
		.uid = parse_last_number(status, "\nUid:", 0),
		.innermost_pid = parse_last_number(status, "\nNStgid:", id),
	};
	return true;
}

u32_vec procfs_list_ids(const char *path_format, ...)
{
	AUTO_FREE char *path = FORMAT_ARGUMENTS(path_format);
	DIR *directory = opendir(path);
	u32_vec ids = {};

	if (!directory)
		return ids;
	for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
		if (isdigit(entry->d_name[0]))
			vec_push(&ids, strtoul(entry->d_name, nullptr, 10));
	closedir(directory);
	return ids;
}

/* Returns the sorted (parent pid, pid) pairs of all processes but sonde and `excluded_pids`. */
static u64_pair_vec list_children_by_parent(const u32_vec *excluded_pids)
{
	AUTO_VEC(u32_vec) all_pids = procfs_list_ids("/proc");
	AUTO(map_free) struct map is_excluded = {};
	u64_pair_vec children = {};
	struct procfs_status status;

	map_add_key(&is_excluded, getpid());
	vec_foreach(pid, excluded_pids)
		map_add_key(&is_excluded, *pid);
	vec_foreach(pid, &all_pids)
		if (!map_contains(&is_excluded, *pid) && procfs_read_status(*pid, &status))
			vec_push(&children, (struct u64_pair){ status.parent_pid, *pid });
	u64_pairs_sort(children.items, children.count);
	return children;
}

void procfs_add_descendants(u32_vec *pids)
{
	AUTO_VEC(u64_pair_vec) children = list_children_by_parent(pids);

	/* `pids` is also the queue of this breadth-first search. */
	for (size_t i = 0; children.count && i < pids->count; i++) {
		uint32_t parent_pid = pids->items[i];
		size_t end_index = vec_find_upper_bound(&children, key, parent_pid);

		for (; end_index && children.items[end_index - 1].key == parent_pid; end_index--)
			vec_push(pids, children.items[end_index - 1].value);
	}
}
