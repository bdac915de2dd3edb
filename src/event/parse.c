/* Splits an event list, and resolves each specification through the matching event source. */
#include "event/parse.h"

#include <ctype.h>

#include "event/pmu_topology.h"
#include "event/sources.h"
#include "perf/event_names.h"

constexpr unsigned MAX_PRECISE_IP = 3;

/* The position of the next event relative to the braces of perf's group syntax. */
enum group_state { GROUP_STATE_OUTSIDE, GROUP_STATE_AT_LEADER, GROUP_STATE_AT_MEMBER };

/* Returns perf's generic name for a common OProfile event name, and any other `name` unchanged. */
static const char *translate_oprofile_name(const char *name)
{
	static const struct {
		const char *oprofile_name, *generic_name;
	} aliases[] = {
		{ "CPU_CLK_UNHALTED", "cycles" },
		{ "CPU_CYCLES", "cycles" },
		{ "CYCLES", "cycles" },
		{ "INST_RETIRED", "instructions" },
		{ "RETIRED_INSTRUCTIONS", "instructions" },
		{ "LLC_REFS", "cache-references" },
		{ "LLC_MISSES", "cache-misses" },
		{ "BR_INST_RETIRED", "branches" },
		{ "BR_MISS_PRED_RETIRED", "branch-misses" },
		{ "TIMER", "cpu-clock" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (strcasecmp(aliases[i].oprofile_name, name) == 0)
			return aliases[i].generic_name;
	return name;
}

/* Returns whether `text` is not empty and consists only of the given `characters`. */
static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static bool is_modifier_list(const char *text)
{
	return consists_of(text, "ukhp");
}

static void apply_modifiers(const char *modifiers, struct perf_event_attr *attr)
{
	if (strpbrk(modifiers, "ukh")) {
		attr->exclude_user = !strchr(modifiers, 'u');
		attr->exclude_kernel = !strchr(modifiers, 'k');
		attr->exclude_hv = !strchr(modifiers, 'h');
	}
	for (const char *modifier = modifiers; *modifier; modifier++)
		if (*modifier == 'p' && attr->precise_ip < MAX_PRECISE_IP)
			attr->precise_ip++;
}

/* Tracepoint subsystems are lowercase, whereas libpfm's names are uppercase or contain "::". */
static bool may_be_tracepoint(const char *name)
{
	return strchr(name, ':') && islower(name[0]) && !strstr(name, "::");
}

static struct error *find_event_by_name(const char *name, struct perf_event_attr *attr)
{
	const struct generic_event *generic =
		generic_event_find_by_name(translate_oprofile_name(name));
	bool is_tracepoint = false;

	if (generic) {
		attr->type = generic->type;
		attr->config = generic->config;
		return nullptr;
	}
	if (pmu_parse_raw_event(name, &attr->config)) {
		attr->type = PERF_TYPE_RAW;
		return nullptr;
	}
	if (may_be_tracepoint(name))
		TRY(tracepoint_find_event(name, attr, &is_tracepoint));
	return is_tracepoint ? nullptr : libpfm_find_event(name, attr);
}

/* Parses OProfile's syntax, NAME:COUNT[:UNITMASK[:KERNEL[:USER]]]. */
static struct error *parse_oprofile_event(char *text, struct perf_event_attr *attr)
{
	const char *name = strsep(&text, ":");
	const char *period = strsep(&text, ":");
	const char *unit_mask = strsep(&text, ":") ?: "0";
	const char *kernel_flag = strsep(&text, ":") ?: "1";
	const char *user_flag = text ?: "1";
	bool has_unit_mask = !isdigit(*unit_mask) || strtoul(unit_mask, nullptr, 0) != 0;
	AUTO_FREE char *name_with_mask = xasprintf("%s:%s", name, unit_mask);
	char *period_end;

	attr->sample_period = strtoull(period, &period_end, 0);
	if (*period_end)
		return error_create("invalid sample period '%s': expected an integer", period);
	attr->exclude_kernel = strcmp(kernel_flag, "0") == 0;
	attr->exclude_user = strcmp(user_flag, "0") == 0;
	return find_event_by_name(has_unit_mask ? name_with_mask : name, attr);
}

/* Parses perf's syntax, PMU/TERMS/[[:]MODIFIERS]. */
static struct error *parse_pmu_event(char *text, struct event_spec *spec)
{
	const char *pmu_name = strsep(&text, "/");
	const char *terms = strsep(&text, "/");
	const char *modifiers = text && *text == ':' ? text + 1 : text;

	if (!text || (*text && !is_modifier_list(modifiers)))
		return error_create("invalid PMU event syntax: expected PMU/TERM=VALUE,.../ and "
				    "optional modifiers u, k, h or p");
	apply_modifiers(modifiers, &spec->attr);
	return pmu_find_event(pmu_name, terms, spec);
}

/* Parses one specification, and modifies `text` in the process. */
static struct error *parse_event(char *text, struct event_spec *spec)
{
	struct perf_event_attr *attr = &spec->attr;
	const char *first_colon = strchr(text, ':');
	char *last_colon = strrchr(text, ':');

	if (strchr(text, '/'))
		return parse_pmu_event(text, spec);
	if (first_colon && isdigit(first_colon[1]))
		return parse_oprofile_event(text, attr);
	if (last_colon && is_modifier_list(last_colon + 1)) {
		apply_modifiers(last_colon + 1, attr);
		*last_colon = '\0';
	}
	return find_event_by_name(text, attr);
}

/* Skips commas, spaces and braces. Sets `*group_state` according to the last brace, if any. */
static const char *skip_separators(const char *list, enum group_state *group_state)
{
	for (; *list && strchr(",{} ", *list); list++)
		if (*list == '{' || *list == '}')
			*group_state = *list == '{' ? GROUP_STATE_AT_LEADER : GROUP_STATE_OUTSIDE;
	return list;
}

/* Returns the offset of the first comma or brace that is not between a PMU event's slashes. */
static size_t get_first_event_length(const char *list)
{
	bool is_in_terms = false;
	size_t length = 0;

	for (; list[length] && (is_in_terms || !strchr(",{}", list[length])); length++)
		if (list[length] == '/')
			is_in_terms = !is_in_terms;
	return length;
}

/*
 * Appends `spec`, called `name`, once for each core PMU if it is a raw event on a hybrid x86
 * processor. There, PERF_TYPE_RAW is the type of one core PMU, and a code may have another meaning
 * on the other. Returns false, and appends nothing, in any other case.
 */
static bool append_hybrid_raw_events(struct event_spec spec, const char *name,
				     event_spec_vec *specs)
{
	AUTO_FREE char *code = xstrndup(name, strcspn(name, ":"));
	const char *modifiers = name + strlen(code);
	__u64 config;

	if (!pmu_parse_raw_event(code, &config))
		return false;

	AUTO(pmu_free) struct pmu raw_pmu = pmu_find_by_attr(&spec.attr);
	AUTO(pmu_vec_free) pmu_vec cores = pmu_list_hybrid_cores();
	if (raw_pmu.kind != PMU_KIND_CORE || !cores.count)
		return false;

	bool is_in_group = spec.is_group_member;
	vec_foreach(pmu, &cores) {
		if (!pmu->cpus.count)
			continue;
		spec.name = xasprintf("%s/%s/%s", pmu->name, code, modifiers);
		spec.is_group_member = is_in_group;
		pmu_bind_event(pmu, &spec.attr);
		vec_push(specs, spec);
		/* Events of different PMUs are scheduled separately even within a group. */
		is_in_group = true;
	}
	return true;
}

struct error *event_specs_parse(const char *list, event_spec_vec *specs)
{
	enum group_state group_state = GROUP_STATE_OUTSIDE;
	const char *remaining = skip_separators(list, &group_state);

	if (!*remaining)
		return error_create("invalid event list '%s': expected an event name", list);
	while (*remaining) {
		size_t length = get_first_event_length(remaining);
		AUTO_FREE char *name = xstrndup(remaining, length);
		AUTO_FREE char *mutable_text = xstrdup(name);
		struct event_spec spec = { .is_group_member =
						   group_state == GROUP_STATE_AT_MEMBER };

		TRY(error_wrap(parse_event(mutable_text, &spec), "event '%s'", name));
		if (!append_hybrid_raw_events(spec, name, specs)) {
			spec.name = MOVE_POINTER(name);
			vec_push(specs, spec);
		}
		if (group_state == GROUP_STATE_AT_LEADER)
			group_state = GROUP_STATE_AT_MEMBER;
		remaining = skip_separators(remaining + length, &group_state);
	}
	return nullptr;
}

void event_specs_free(event_spec_vec *specs)
{
	vec_foreach(spec, specs)
		free(spec->name);
	vec_free(specs);
}
