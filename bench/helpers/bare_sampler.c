/*
 * usage: bare_sampler HZ CMD...
 * Runs CMD under a sampling event that has no ring buffer, so that CMD pays only for the interrupt.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool open_event(unsigned type, unsigned config, int frequency_hz)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.config = config,
		.sample_freq = frequency_hz,
		.freq = 1,
		.exclude_kernel = 1,
		.exclude_callchain_kernel = 1,
	};

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0;
}

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: bare_sampler HZ CMD...");

	int frequency_hz = (int)strtol(argv[1], nullptr, 10);

	/* sonde and perf select the event in the same way. */
	if (!open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, frequency_hz) &&
	    !open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, frequency_hz))
		err(1, "perf_event_open");
	execvp(argv[2], argv + 2);
	err(127, "%s", argv[2]);
}
