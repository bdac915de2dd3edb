/* Opens perf events in counting mode, and scales their counts for multiplexing. */
#include "event/counter.h"

#include <errno.h>
#include <unistd.h>

#include "event/pmu_topology.h"

constexpr int ANY_CPU = -1;
static const int all_threads_id = -1;

/* Returns the scope in which the instances of `part` open. It borrows from its arguments. */
static struct scope get_part_scope(const struct event_counter *counter,
				   const struct counter_part *part, const struct scope *scope)
{
	struct scope part_scope = *scope;

	part_scope.cpus = part->cpus;
	if (counter->is_uncore) {
		part_scope.kind = SCOPE_SYSTEM_WIDE;
		part_scope.ids = (int_vec){ .items = (int *)&all_threads_id, .count = 1 };
	}
	return part_scope;
}

static bool has_cpu_selection(const struct scope *scope)
{
	return scope->sampled_cpus && scope->sampled_cpus->count;
}

/* Returns the CPUs that both `scope` selects and `pmu` has. The caller frees the list. */
static int_vec list_counted_cpus(const struct pmu *pmu, const struct scope *scope)
{
	int_vec cpus = {};

	vec_foreach(cpu, &scope->cpus)
		if (pmu_has_cpu(pmu, *cpu) && scope_selects_cpu(scope, *cpu))
			vec_push(&cpus, *cpu);
	return cpus;
}

/* Returns the value of counter_part.pmu_type for the event `attr` of `pmu`. */
static uint32_t get_scheduling_pmu_type(const struct perf_event_attr *attr, const struct pmu *pmu)
{
	if (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT)
		return 0;
	return pmu->type ?: PERF_TYPE_RAW;
}

/*
 * Adds a part for `attr` on `pmu` if the kernel accepts it. With `may_follow_threads`, a thread
 * gets one instance for all CPUs if possible, which a counter permits because it has no ring
 * buffer.
 */
static struct error *add_part(struct event_counter *counter, struct perf_event_attr attr,
			      const struct pmu *pmu, const struct scope *scope,
			      bool may_follow_threads)
{
	struct counter_part part = { .pmu_type = get_scheduling_pmu_type(&attr, pmu) };
	bool is_kernel_denied;

	if (may_follow_threads && !counter->is_per_cpu && !has_cpu_selection(scope))
		vec_push(&part.cpus, ANY_CPU);
	else
		part.cpus = list_counted_cpus(pmu, scope);

	struct scope part_scope = get_part_scope(counter, &part, scope);
	struct error *error = event_probe_with_user_fallback(&attr, &part_scope, &is_kernel_denied);
	if (error) {
		vec_free(&part.cpus);
		return error;
	}
	part.events = (struct event_set){ .attr = attr, .bpf_program_fd = -1 };
	counter->is_kernel_denied |= is_kernel_denied;
	vec_push(&counter->parts, part);
	return nullptr;
}

/* Adds a part that counts the generic or raw event `attr` on the cores of `pmu`. */
static struct error *add_core_part(struct event_counter *counter, struct perf_event_attr attr,
				   const struct pmu *pmu, const struct scope *scope)
{
	struct perf_event_attr bound_attr = attr;

	pmu_bind_event(pmu, &bound_attr);

	struct error *error = add_part(counter, bound_attr, pmu, scope, true);
	if (!event_error_is_unsupported(error))
		return error;
	error_free(error);
	/* Arm's PMUs in Linux 6.1 reject a bound generic event, but a CPU also selects the PMU. */
	return add_part(counter, attr, pmu, scope, false);
}

/* Adds a part for each of `cores` that has the event `attr`. Fails if none has it. */
static struct error *add_hybrid_parts(struct event_counter *counter, struct perf_event_attr attr,
				      const pmu_vec *cores, const struct scope *scope)
{
	vec_foreach(pmu, cores) {
		AUTO_VEC(int_vec) cpus = list_counted_cpus(pmu, scope);
		struct error *error =
			cpus.count ? add_core_part(counter, attr, pmu, scope) : nullptr;

		if (error && !event_error_is_unsupported(error))
			return error;
		counter->omits_cpus |= error != nullptr;
		error_free(error);
	}
	if (!counter->parts.count)
		return error_from_errno(ENOENT, "no core PMU has the event");
	return nullptr;
}

static struct error *add_parts(struct event_counter *counter, struct perf_event_attr attr,
			       const struct scope *scope)
{
	AUTO(pmu_free) struct pmu pmu = pmu_find_by_attr(&attr);
	bool is_core_event = event_type_is_generic_hardware(attr.type) ||
			     attr.type == PERF_TYPE_RAW || pmu.kind == PMU_KIND_CORE;
	AUTO(pmu_vec_free) pmu_vec cores = is_core_event ? pmu_list_hybrid_cores() : (pmu_vec){};

	counter->is_uncore = pmu.kind == PMU_KIND_UNCORE;
	counter->is_per_cpu = counter->is_uncore || !scope_kind_follows_threads(scope->kind);
	counter->omits_cpus = !counter->is_per_cpu && has_cpu_selection(scope);
	if (cores.count && pmu.kind == PMU_KIND_UNRESTRICTED)
		return add_hybrid_parts(counter, attr, &cores, scope);
	if (cores.count)
		counter->omits_cpus = true;
	else if (is_core_event)
		pmu.type = PERF_TYPE_RAW; /* All core events share the only core PMU. */
	return add_part(counter, attr, &pmu, scope, true);
}

struct error *event_counter_configure(struct event_counter *counter, const struct event_spec *spec,
				      const struct scope *scope)
{
	struct perf_event_attr attr = spec->attr;

	attr.sample_period = 0;
	attr.freq = 0;
	attr.precise_ip = 0;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	*counter = (struct event_counter){};

	struct error *error = add_parts(counter, attr, scope);
	if (error)
		event_counter_close(counter);
	return error;
}

static bool can_share_group(const struct counter_part *leader, const struct counter_part *part)
{
	return part == leader || (leader->pmu_type && part->pmu_type == leader->pmu_type &&
				  part->cpus.items[0] == leader->cpus.items[0]);
}

/* Opens `leader`, a part of counters[0], together with the matching parts of the other counters. */
static struct error *open_part_group(const struct counter_part *leader,
				     struct event_counter *counters, size_t counter_count,
				     const struct scope *scope)
{
	AUTO_VEC(event_set_ref_vec) group = {};
	struct scope part_scope = get_part_scope(&counters[0], leader, scope);

	for (size_t i = 0; i < counter_count; i++)
		vec_foreach(part, &counters[i].parts)
			if (can_share_group(leader, part))
				vec_push(&group, &part->events);
	return event_set_open_group(&group, &part_scope);
}

struct error *event_counter_open_group(struct event_counter *counters, size_t counter_count,
				       const struct scope *scope)
{
	for (size_t i = 0; i < counter_count; i++)
		vec_foreach(part, &counters[i].parts)
			if (!event_set_is_open(&part->events))
				TRY(open_part_group(part, &counters[i], counter_count - i, scope));
	return nullptr;
}

struct counter_reading counter_scale_reading(uint64_t count, uint64_t running_ns,
					     uint64_t enabled_ns)
{
	double running_fraction = running_ns < enabled_ns ? (double)running_ns / enabled_ns : 1;

	return (struct counter_reading){
		.count = running_fraction > 0 ? count / running_fraction : 0,
		.running_fraction = running_fraction,
	};
}

struct counter_reading event_counter_read(const struct event_counter *counter)
{
	struct event_totals sum = {};

	vec_foreach(part, &counter->parts) {
		struct event_totals totals = {};

		event_set_read_totals(&part->events, &totals);
		sum.count += totals.count;
		sum.running_ns += totals.running_ns;
		/* Each instance of a thread is enabled whenever that thread runs, on any CPU. */
		if (counter->is_per_cpu)
			sum.enabled_ns += totals.enabled_ns;
		else
			sum.enabled_ns = MAX(sum.enabled_ns, totals.enabled_ns / part->cpus.count);
	}

	struct counter_reading reading =
		counter_scale_reading(sum.count, sum.running_ns, sum.enabled_ns);
	if (counter->omits_cpus && !counter->is_per_cpu)
		reading.count = sum.count;
	return reading;
}

void event_counter_close(struct event_counter *counter)
{
	vec_foreach(part, &counter->parts) {
		event_set_close(&part->events);
		vec_free(&part->cpus);
	}
	vec_free(&counter->parts);
	*counter = (struct event_counter){};
}

struct error *event_counter_probe(const struct event_spec *spec)
{
	int tid = gettid();
	struct target current_thread = { .tids = { .items = &tid, .count = 1 } };
	AUTO(scope_close) struct scope scope = {};
	AUTO(event_counter_close) struct event_counter counter = {};

	TRY(scope_open(&scope, &current_thread, 0));
	return event_counter_configure(&counter, spec, &scope);
}
