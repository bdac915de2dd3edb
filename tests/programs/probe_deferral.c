/* Exits with 0 if the kernel can defer user call chains, and with 1 if it cannot. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	/* Older headers lack defer_callchain, so this repeats the flags that precede it. */
	union {
		struct perf_event_attr attr;
		struct {
			__u64 fields_before_flags[5];
			__u64 earlier_flags : 38, defer_callchain : 1;
		};
	} event = { .attr = { .type = PERF_TYPE_SOFTWARE,
			      .size = sizeof(event.attr),
			      .config = PERF_COUNT_SW_CPU_CLOCK,
			      .sample_type = PERF_SAMPLE_CALLCHAIN } };

	event.defer_callchain = 1;
	if (syscall(SYS_perf_event_open, &event.attr, 0, -1, -1, 0) >= 0)
		return 0;
	if (errno == EINVAL)
		return 1;
	perror("perf_event_open");
	return 2;
}
