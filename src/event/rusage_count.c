/* Maps software events to the fields of struct rusage. */
#include "event/rusage_count.h"

#include "base/util.h"

static uint64_t convert_to_ns(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

bool rusage_get_event_count(const struct rusage *usage, const struct perf_event_attr *attr,
			    uint64_t *ret)
{
	if (attr->type != PERF_TYPE_SOFTWARE || attr->exclude_user || attr->exclude_kernel)
		return false;
	switch (attr->config) {
	case PERF_COUNT_SW_CPU_CLOCK:
	case PERF_COUNT_SW_TASK_CLOCK:
		*ret = convert_to_ns(usage->ru_utime) + convert_to_ns(usage->ru_stime);
		return true;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		*ret = usage->ru_nvcsw + usage->ru_nivcsw;
		return true;
	case PERF_COUNT_SW_PAGE_FAULTS:
		*ret = usage->ru_minflt + usage->ru_majflt;
		return true;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		*ret = usage->ru_minflt;
		return true;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		*ret = usage->ru_majflt;
		return true;
	default:
		return false;
	}
}
