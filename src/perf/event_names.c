/* Lists the generic events and looks them up. */
#include "perf/event_names.h"

#include <linux/perf_event.h>
#include <string.h>

#define HARDWARE(name) .type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_##name
#define SOFTWARE(name) .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_##name

#define CACHE(cache, op, result)                                                 \
	.type = PERF_TYPE_HW_CACHE, .config = PERF_COUNT_HW_CACHE_##cache |      \
					      PERF_COUNT_HW_CACHE_OP_##op << 8 | \
					      PERF_COUNT_HW_CACHE_RESULT_##result << 16

// clang-format off
#define CACHE_EVENTS(prefix, cache) \
	{ .name = prefix "-loads", CACHE(cache, READ, ACCESS) }, \
	{ .name = prefix "-load-misses", CACHE(cache, READ, MISS) }, \
	{ .name = prefix "-stores", CACHE(cache, WRITE, ACCESS) }, \
	{ .name = prefix "-store-misses", CACHE(cache, WRITE, MISS) }, \
	{ .name = prefix "-prefetches", CACHE(cache, PREFETCH, ACCESS) }, \
	{ .name = prefix "-prefetch-misses", CACHE(cache, PREFETCH, MISS) }
// clang-format on

const struct generic_event generic_events[] = {
	{ .name = "cycles", HARDWARE(CPU_CYCLES) },
	{ .name = "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ .name = "instructions", HARDWARE(INSTRUCTIONS) },
	{ .name = "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ .name = "cache-misses", HARDWARE(CACHE_MISSES) },
	{ .name = "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ .name = "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ .name = "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ .name = "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ .name = "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ .name = "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ .name = "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ .name = "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ .name = "task-clock", SOFTWARE(TASK_CLOCK) },
	{ .name = "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ .name = "faults", SOFTWARE(PAGE_FAULTS) },
	{ .name = "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ .name = "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ .name = "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ .name = "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ .name = "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ .name = "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ .name = "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ .name = "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ .name = "dummy", SOFTWARE(DUMMY) },
	CACHE_EVENTS("L1-dcache", L1D),
	CACHE_EVENTS("L1-icache", L1I),
	CACHE_EVENTS("LLC", LL),
	CACHE_EVENTS("dTLB", DTLB),
	CACHE_EVENTS("iTLB", ITLB),
	CACHE_EVENTS("branch", BPU),
	CACHE_EVENTS("node", NODE),
	{},
};

const struct generic_event *generic_event_find_by_name(const char *name)
{
	for (const struct generic_event *event = generic_events; event->name; event++)
		if (strcmp(event->name, name) == 0)
			return event;
	return nullptr;
}

const struct generic_event *generic_event_find_by_config(uint32_t type, uint64_t config)
{
	for (const struct generic_event *event = generic_events; event->name; event++)
		if (event->type == type && event->config == config)
			return event;
	return nullptr;
}
