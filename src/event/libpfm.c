/* Looks up and lists this processor's model-specific events with libpfm. */
#include "base/dynamic_library.h"
#include "event/sources.h"

/* Defining this include guard suppresses libpfm's own copy of <linux/perf_event.h>. */
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

#define LIBPFM_FUNCTIONS(f)                                                             \
	f(pfm_initialize) f(pfm_terminate) f(pfm_strerror) f(pfm_get_os_event_encoding) \
		f(pfm_get_pmu_info) f(pfm_get_event_info) f(pfm_get_event_next)

struct libpfm {
	LIBPFM_FUNCTIONS(DYNAMIC_LIBRARY_POINTER)
};

/* Loads and initializes libpfm. After success, the caller calls pfm_terminate(). */
static struct error *load_libpfm(struct libpfm *libpfm)
{
	TRY(dynamic_library_load("libpfm.so.4", "libpfm4", LIBPFM_FUNCTIONS(DYNAMIC_LIBRARY_NAME),
				 libpfm));

	int status = libpfm->pfm_initialize();
	if (status != PFM_SUCCESS)
		return error_create("cannot initialize libpfm: %s", libpfm->pfm_strerror(status));
	return nullptr;
}

struct error *libpfm_find_event(const char *name, struct perf_event_attr *attr)
{
	struct perf_event_attr encoding = {};
	pfm_perf_encode_arg_t request = { .attr = &encoding };
	struct libpfm libpfm;

	TRY(load_libpfm(&libpfm));

	int status = libpfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						      &request);
	libpfm.pfm_terminate();
	if (status == PFM_ERR_NOTFOUND)
		return error_create("unknown event name; `sonde list` shows this machine's events");
	if (status != PFM_SUCCESS)
		return error_create("libpfm cannot encode %s: %s", name,
				    libpfm.pfm_strerror(status));
	attr->type = encoding.type;
	attr->config = encoding.config;
	attr->config1 = encoding.config1;
	attr->config2 = encoding.config2;
	return nullptr;
}

static void list_pmu_events(const struct libpfm *libpfm, const pfm_pmu_info_t *pmu,
			    struct event_visitor visitor)
{
	for (int index = pmu->first_event; index != -1; index = libpfm->pfm_get_event_next(index)) {
		pfm_event_info_t event = {};

		if (libpfm->pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS)
			visitor.visit(visitor.context, event.name, event.desc ?: "");
	}
}

struct error *libpfm_list_events(struct event_visitor visitor)
{
	struct libpfm libpfm;

	TRY(load_libpfm(&libpfm));
	for (pfm_pmu_t pmu_id = PFM_PMU_NONE; pmu_id < PFM_PMU_MAX; pmu_id++) {
		pfm_pmu_info_t pmu = {};

		if (libpfm.pfm_get_pmu_info(pmu_id, &pmu) == PFM_SUCCESS && pmu.is_present &&
		    pmu.type == PFM_PMU_TYPE_CORE)
			list_pmu_events(&libpfm, &pmu, visitor);
	}
	libpfm.pfm_terminate();
	return nullptr;
}
