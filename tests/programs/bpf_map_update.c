/* Updates its own BPF map. The kernel runs no other BPF program on the CPU during an update. */
#include <linux/bpf.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

int main(void)
{
	static char value[1 << 14];
	static uint32_t key;
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_HASH,
			       .key_size = sizeof(key),
			       .value_size = sizeof(value),
			       .max_entries = 1 };
	long map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map));
	static union bpf_attr update;

	update.map_fd = map_fd;
	update.key = (uintptr_t)&key;
	update.value = (uintptr_t)value;
	FOR_US(4 * RUN_US)
		for (int i = 0; i < 1000; i++)
			if (syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof(update)) != 0)
				return 1;
	return 0;
}
