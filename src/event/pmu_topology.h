/* Describes which PMU counts an event, and on which CPUs. */
#pragma once

#include <linux/perf_event.h>

#include "event/int_vec.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices/"

enum pmu_kind {
	/* The PMU names no CPUs in sysfs, so its events open on all of them. */
	PMU_KIND_UNRESTRICTED,
	/* The PMU of one type of core. It counts a thread only while that runs on `cpus`. */
	PMU_KIND_CORE,
	/* The PMU of a shared unit, such as a package. Each of `cpus` represents one such unit. */
	PMU_KIND_UNCORE,
};

struct pmu {
	char name[64];
	uint32_t type;
	enum pmu_kind kind;
	int_vec cpus;
};

typedef VEC(struct pmu) pmu_vec;

/* Reads the PMU called `name` into `*ret`, which the caller frees. Returns whether it exists. */
bool pmu_read(const char *name, struct pmu *ret);
void pmu_free(struct pmu *pmu);

/* Returns the core PMUs of a hybrid processor, and an empty list for any other processor. */
pmu_vec pmu_list_hybrid_cores(void);
void pmu_vec_free(pmu_vec *pmus);

/*
 * Returns the PMU that `attr` names, which the caller frees. The result is unrestricted if `attr`
 * is a software event, or leaves the choice of the core PMU to the kernel.
 */
struct pmu pmu_find_by_attr(const struct perf_event_attr *attr);

/* Returns whether the events of `pmu` open on `cpu`, which is -1 for a per-thread event. */
static inline bool pmu_has_cpu(const struct pmu *pmu, int cpu)
{
	return pmu->kind == PMU_KIND_UNRESTRICTED || cpu < 0 || int_vec_contains(&pmu->cpus, cpu);
}

/* Returns whether the events of `type` are generic hardware or cache events. */
static inline bool event_type_is_generic_hardware(uint32_t type)
{
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

/* Restricts `attr`, a generic hardware event or a raw event, to the core PMU `pmu`. */
void pmu_bind_event(const struct pmu *pmu, struct perf_event_attr *attr);
