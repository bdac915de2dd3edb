/* Looks up and lists the events that each PMU describes in sysfs. */
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/string.h"
#include "event/pmu_topology.h"
#include "event/sources.h"
#include "perf/event_names.h"

static __u64 *find_config_word(struct perf_event_attr *attr, const char *name)
{
	if (strcmp(name, "config") == 0)
		return &attr->config;
	if (strcmp(name, "config1") == 0)
		return &attr->config1;
	if (strcmp(name, "config2") == 0)
		return &attr->config2;
	return nullptr;
}

/*
 * Stores `value` in the bit ranges of `format`, such as "config1:0-7,32-35", lowest bit first.
 * Returns false if the config word is unknown or `value` has more bits than the ranges.
 */
static bool encode_value(char *format, uint64_t value, struct perf_event_attr *attr)
{
	__u64 *config = find_config_word(attr, strsep(&format, ":"));

	if (!config)
		return false;
	while (format) {
		char *range = strsep(&format, ",");
		unsigned long first_bit = strtoul(range, &range, 10);
		unsigned long last_bit =
			*range == '-' ? strtoul(range + 1, nullptr, 10) : first_bit;

		for (unsigned long bit = first_bit; bit <= last_bit && bit < 64; bit++) {
			*config = (*config & ~BIT(bit)) | (value & 1) << bit;
			value >>= 1;
		}
	}
	return value == 0;
}

/* Returns the format of the term `name`, or nullptr if there is none. The caller frees it. */
static char *read_term_format(const char *pmu_name, const char *name)
{
	if (string_starts_with(name, "config"))
		return xasprintf("%s:0-63", name);
	return file_read_text(PMU_DIRECTORY "%s/format/%s", pmu_name, name);
}

bool pmu_parse_raw_event(const char *name, __u64 *ret)
{
	if (name[0] != 'r' || !name[1] || name[1 + strspn(name + 1, "0123456789abcdefABCDEF")])
		return false;
	*ret = strtoull(name + 1, nullptr, 16);
	return true;
}

/* Reads the files ALIAS.scale and ALIAS.unit, either of which may be missing. */
static void read_scale_and_unit(const char *pmu_name, const char *alias, struct event_spec *spec)
{
	AUTO_FREE char *scale_text =
		file_read_text(PMU_DIRECTORY "%s/events/%s.scale", pmu_name, alias);
	AUTO_FREE char *unit = file_read_text(PMU_DIRECTORY "%s/events/%s.unit", pmu_name, alias);
	double scale = scale_text ? strtod(scale_text, nullptr) : 0;

	if (isfinite(scale) && scale > 0)
		spec->scale = scale;
	if (unit)
		snprintf(spec->unit, sizeof(spec->unit), "%.*s", (int)strcspn(unit, "\n"), unit);
}

static struct error *apply_terms(const char *pmu_name, const char *terms, struct event_spec *spec);

/* Sets `attr` to `generic` on the PMU `pmu_name`. Returns false unless that is a core PMU. */
static bool bind_generic_event(const char *pmu_name, const struct generic_event *generic,
			       struct perf_event_attr *attr)
{
	AUTO(pmu_vec_free) pmu_vec cores = pmu_list_hybrid_cores();
	AUTO(pmu_free) struct pmu pmu;

	if (!pmu_read(pmu_name, &pmu) || !event_type_is_generic_hardware(generic->type) ||
	    (pmu.kind != PMU_KIND_CORE && pmu.type != PERF_TYPE_RAW))
		return false;
	attr->type = generic->type;
	attr->config = generic->config;
	if (cores.count)
		pmu_bind_event(&pmu, attr);
	return true;
}

/* Applies `name`, which is an event alias in sysfs, a generic hardware event or a raw event. */
static struct error *apply_event_name(const char *pmu_name, const char *name,
				      struct event_spec *spec)
{
	AUTO_FREE char *alias_terms = file_read_text(PMU_DIRECTORY "%s/events/%s", pmu_name, name);
	const struct generic_event *generic = generic_event_find_by_name(name);

	if (alias_terms) {
		read_scale_and_unit(pmu_name, name, spec);
		return apply_terms(pmu_name, alias_terms, spec);
	}
	if (generic ? bind_generic_event(pmu_name, generic, &spec->attr)
		    : pmu_parse_raw_event(name, &spec->attr.config))
		return nullptr;
	return error_create("%s has no event or term named %s", pmu_name, name);
}

/* Applies NAME=VALUE, a NAME with the implied value 1, or the event NAME. */
static struct error *apply_term(const char *pmu_name, char *term, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	const char *name = strsep(&term, "=");
	const char *value_text = term;
	uint64_t value = 1;

	if (!*name || strcmp(name, "name") == 0)
		return nullptr;
	if (value_text) {
		char *value_end;

		value = strtoull(value_text, &value_end, 0);
		if (*value_end)
			return error_create(
				"invalid value '%s' for the term %s: expected an integer",
				value_text, name);
	}
	if (strcmp(name, "period") == 0 || strcmp(name, "freq") == 0) {
		attr->sample_period = value;
		attr->freq = strcmp(name, "freq") == 0;
		return nullptr;
	}

	AUTO_FREE char *format = read_term_format(pmu_name, name);
	if (format) {
		if (!encode_value(format, value, attr))
			return error_create("the value %#" PRIx64 " does not fit in the term %s",
					    value, name);
		return nullptr;
	}
	if (value_text)
		return error_create("%s has no event or term named %s", pmu_name, name);
	return apply_event_name(pmu_name, name, spec);
}

static struct error *apply_terms(const char *pmu_name, const char *terms, struct event_spec *spec)
{
	AUTO_FREE char *mutable_terms = xstrdup(terms);

	for (char *remaining = mutable_terms; remaining;)
		TRY(apply_term(pmu_name, strsep(&remaining, ",\n"), spec));
	return nullptr;
}

struct error *pmu_find_event(const char *pmu_name, const char *terms, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	const struct generic_event *generic = generic_event_find_by_name(pmu_name);

	if (generic) {
		attr->type = generic->type;
		attr->config = generic->config;
	} else {
		AUTO(pmu_free) struct pmu pmu;

		if (!pmu_read(pmu_name, &pmu))
			return error_create("this machine has no PMU named %s", pmu_name);
		attr->type = pmu.type;
		attr->config = 0;
	}
	return apply_terms(pmu_name, terms, spec);
}

void pmu_list_events(struct event_visitor visitor)
{
	AUTO(globfree) glob_t paths = {};

	glob(PMU_DIRECTORY "*/events/*", 0, nullptr, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		const char *relative_path = paths.gl_pathv[i] + strlen(PMU_DIRECTORY);
		const char *alias = path_get_basename(relative_path);
		int pmu_name_length = strcspn(relative_path, "/");

		/* Files such as ALIAS.unit and ALIAS.scale are attributes of an event. */
		if (strchr(alias, '.'))
			continue;

		AUTO_FREE char *name = xasprintf("%.*s/%s/", pmu_name_length, relative_path, alias);
		visitor.visit(visitor.context, name, "");
	}
}
