/*
 * usage: decode_samples COUNT [cold]
 * Decodes a typical sample COUNT times, and prints the mean time in nanoseconds. With `cold`, the
 * first-level cache is evicted before each one, so that its misses count the lines accessed.
 */
#include <alloca.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memory.h"
#include "perf/decode.h"

constexpr int FRAME_COUNT = 16;
constexpr int CACHE_LINE_SIZE = 64;
constexpr int EVICTION_BUFFER_SIZE = 64 << 10;

/* Reads the fields that every sample has. */
static void consume_sample(void *sum, const struct session_event *event)
{
	const struct sample *sample = &event->sample;

	*(uint64_t *)sum += event->timestamp_ns + event->tid + sample->ip + sample->period +
			    sample->cpu + sample->valid_fields + sample->cpu_mode +
			    sample->callchain[sample->user_frame_count - 1];
}

/* The caller's frames determine the struct's offset in a cache line, so `depth` varies it. */
static __attribute__((noinline)) bool decode_at_stack_depth(size_t depth, struct decoder *decoder,
							    const struct event_attr *attr,
							    const void *record)
{
	void *padding = alloca(depth);

	__asm__ volatile("" : : "r"(padding));
	return decoder_process_record(decoder, attr, perf_record_from_header(record, false));
}

int main(int argc, char **argv)
{
	struct {
		struct perf_event_header header;
		uint64_t ip, ids, timestamp_ns, cpu, period, frame_count, callchain[FRAME_COUNT];
	} record = { .header = { .type = PERF_RECORD_SAMPLE,
				 .misc = PERF_RECORD_MISC_USER,
				 .size = sizeof(record) },
		     .frame_count = FRAME_COUNT,
		     .callchain = { PERF_CONTEXT_USER } };
	struct event_attr attr = { .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
						  PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN };
	uint64_t count = argc > 1 ? strtoull(argv[1], nullptr, 10) : 1, sum = 0;
	struct decoder *decoder =
		decoder_create((struct session_event_sink){ consume_sample, &sum });
	AUTO_FREE char *eviction_buffer = xmalloc(EVICTION_BUFFER_SIZE);
	uint64_t start_ns = clock_get_monotonic_ns();
	bool has_failed = false;

	for (uint64_t iteration = 0; iteration < count; iteration++) {
		for (size_t offset = 0; argc > 2 && offset < EVICTION_BUFFER_SIZE;
		     offset += CACHE_LINE_SIZE)
			((volatile char *)eviction_buffer)[offset] = 0;
		has_failed |=
			!decode_at_stack_depth(16 + 16 * (iteration % 4), decoder, &attr, &record);
	}
	printf("%f\n", (double)(clock_get_monotonic_ns() - start_ns) / count);
	decoder_destroy(decoder);
	return has_failed;
}
