/* Reads the type and the CPUs of each PMU from sysfs. */
#include "event/pmu_topology.h"

#include <glob.h>
#include <libgen.h>
#include <stdio.h>

#include "base/file.h"
#include "base/string.h"

/* Reads the CPU list in the file `file_name` of `pmu`. Returns whether the file exists. */
static bool read_cpu_list(struct pmu *pmu, const char *file_name)
{
	AUTO_FREE char *list = file_read_text(PMU_DIRECTORY "%s/%s", pmu->name, file_name);

	if (!list)
		return false;
	/* The list is empty if all of the PMU's CPUs are offline. */
	list[strcspn(list, "\n")] = '\0';
	error_free(int_vec_parse(list, &pmu->cpus));
	return true;
}

static bool read_type(const char *name, uint32_t *ret)
{
	AUTO_FREE char *type = file_read_text(PMU_DIRECTORY "%s/type", name);

	if (type)
		*ret = strtoul(type, nullptr, 10);
	return type != nullptr;
}

bool pmu_read(const char *name, struct pmu *ret)
{
	*ret = (struct pmu){};
	if (strlen(name) >= sizeof(ret->name) || !read_type(name, &ret->type))
		return false;
	snprintf(ret->name, sizeof(ret->name), "%s", name);
	if (read_cpu_list(ret, "cpus"))
		ret->kind = PMU_KIND_CORE;
	else if (read_cpu_list(ret, "cpumask"))
		ret->kind = PMU_KIND_UNCORE;
	return true;
}

void pmu_free(struct pmu *pmu)
{
	vec_free(&pmu->cpus);
}

void pmu_vec_free(pmu_vec *pmus)
{
	vec_foreach(pmu, pmus)
		pmu_free(pmu);
	vec_free(pmus);
}

pmu_vec pmu_list_hybrid_cores(void)
{
	AUTO(globfree) glob_t cpu_lists = {};
	pmu_vec cores = {};

	/* Only a core PMU has this file. */
	if (glob(PMU_DIRECTORY "*/cpus", 0, nullptr, &cpu_lists) != 0 || cpu_lists.gl_pathc < 2)
		return cores;
	for (size_t i = 0; i < cpu_lists.gl_pathc; i++) {
		struct pmu pmu;

		if (pmu_read(path_get_basename(dirname(cpu_lists.gl_pathv[i])), &pmu))
			vec_push(&cores, pmu);
	}
	return cores;
}

struct pmu pmu_find_by_attr(const struct perf_event_attr *attr)
{
	uint32_t type = event_type_is_generic_hardware(attr->type)
				? attr->config >> PERF_PMU_TYPE_SHIFT
				: attr->type;
	struct pmu pmu = { .type = type };

	if (type != PERF_TYPE_RAW && type < PERF_TYPE_MAX)
		return pmu;

	AUTO_STRING_VEC string_vec names = file_list_directory(PMU_DIRECTORY, "*");
	vec_foreach(name, &names) {
		uint32_t candidate_type;

		if (read_type(*name, &candidate_type) && candidate_type == type &&
		    pmu_read(*name, &pmu))
			break;
	}
	return pmu;
}

void pmu_bind_event(const struct pmu *pmu, struct perf_event_attr *attr)
{
	if (event_type_is_generic_hardware(attr->type))
		attr->config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
	else
		attr->type = pmu->type;
}
