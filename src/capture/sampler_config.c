/* Selects a sampler's event, period and stack source by probing the kernel. */
#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>

#include "base/bits.h"
#include "base/file.h"
#include "base/log.h"
#include "capture/sampler.h"
#include "event/open_error.h"
#include "perf/event_names.h"

constexpr uint64_t MIN_DEFAULT_BPF_RING_SIZE = 2 * MIB;
constexpr uint64_t MAX_DEFAULT_BPF_RING_SIZE = 4 * MIB;
constexpr uint64_t DEFAULT_TOTAL_BPF_RING_SIZE = 256 * MIB;
constexpr long DEFAULT_MAX_SAMPLE_RATE_HZ = 100000;
/* 65536 divided by the golden ratio, which is far from every simple fraction. */
constexpr uint16_t FALLBACK_RANDOM_VALUE = 40503;

/* The inputs from which a sampler is configured. */
struct probe_context {
	const struct sampling_config *sampling;
	const struct scope *scope;
	const int_vec *ring_cpus;
	const struct target_filter *filter;
	uint64_t max_sample_rate_hz;
};

/*
 * Raises `frequency_hz` by a random 1% to 2.5%, or lowers it if the result would exceed
 * `max_rate_hz`. Programs use round periods, and a frequency in a simple ratio with a program's
 * loop would alias: it would always sample the same few points of the loop.
 */
static double randomize_frequency(uint64_t frequency_hz, uint64_t max_rate_hz)
{
	uint16_t random_value = 0;

	if (getrandom(&random_value, sizeof(random_value), GRND_NONBLOCK) < 0)
		random_value = FALLBACK_RANDOM_VALUE;

	double factor = 1.01 + 0.015 * random_value / UINT16_MAX;
	return frequency_hz * factor > max_rate_hz ? frequency_hz / factor : frequency_hz * factor;
}

/* A period or frequency in the event specification takes precedence over the options. */
static void configure_period(struct perf_event_attr *attr, const struct probe_context *context)
{
	if (!attr->freq) {
		if (!attr->sample_period)
			attr->sample_period = context->sampling->period;
		if (!attr->sample_period && attr->type == PERF_TYPE_TRACEPOINT)
			attr->sample_period = 1;
		if (attr->sample_period)
			return;
	}

	uint64_t nominal_hz = attr->freq ? attr->sample_freq : context->sampling->frequency_hz;
	double randomized_hz = randomize_frequency(nominal_hz, context->max_sample_rate_hz);
	double frequency_hz = MAX(randomized_hz, 1);

	if (event_attr_is_clock(attr->type, attr->config)) {
		attr->freq = 0;
		attr->sample_period = NS_PER_S / frequency_hz;
	} else {
		attr->freq = 1;
		attr->sample_freq = frequency_hz;
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	}
}

/* Sets the name and attr of `sampler` if the kernel accepts the event `attr`. */
static struct error *select_event(struct sampler *sampler, const char *name,
				  struct perf_event_attr attr, const struct probe_context *context)
{
	bool is_kernel_denied;

	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr.read_format =
		PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_LOST;
	attr.sample_id_all = 1;
	configure_period(&attr, context);

	struct error *error =
		event_probe_with_user_fallback(&attr, context->scope, &is_kernel_denied);
	if (error)
		return event_explain_open_error(error, name, context->scope);
	sampler->attr = attr;
	sampler->is_kernel_denied = is_kernel_denied;
	sampler->name = xasprintf("%s%s", name, is_kernel_denied ? ":u" : "");
	return nullptr;
}

static struct error *select_generic_event(struct sampler *sampler, const char *name,
					  const struct probe_context *context)
{
	const struct generic_event *event = generic_event_find_by_name(name);
	struct perf_event_attr attr = { .type = event->type, .config = event->config };

	return select_event(sampler, name, attr, context);
}

/* Prefers cycles, except with off-CPU time, which must have the same unit as the samples. */
static struct error *select_default_event(struct sampler *sampler,
					  const struct probe_context *context)
{
	if (!context->sampling->off_cpu) {
		struct error *error = select_generic_event(sampler, "cycles", context);

		if (!error)
			return nullptr;
		error_free(error);
	}
	return select_generic_event(sampler, "cpu-clock", context);
}

/*
 * Returns whether one instance for each CPU can replace those for each thread. The samples of such
 * an instance are a statistical estimate, which suits time. The samples of other events must add
 * up to the target's own count.
 */
static bool can_filter_event(const struct perf_event_attr *attr,
			     const struct probe_context *context)
{
	bool is_cycles_by_frequency = attr->type == PERF_TYPE_HARDWARE &&
				      attr->config == PERF_COUNT_HW_CPU_CYCLES && attr->freq;

	if (!context->filter || !scope_kind_follows_threads(context->scope->kind) ||
	    !(event_attr_is_clock(attr->type, attr->config) || is_cycles_by_frequency))
		return false;

	struct scope cpu_scope = event_source_get_unfiltered_scope(context->scope);
	struct error *error = event_probe(attr, &cpu_scope);
	bool is_permitted = !error;

	error_free(error);
	return is_permitted;
}

static void load_bpf_sampler(struct sampler *sampler, const struct probe_context *context)
{
	const int_vec *cpus = context->ring_cpus;
	uint64_t default_ring_size = CLAMP(DEFAULT_TOTAL_BPF_RING_SIZE / cpus->count,
					   MIN_DEFAULT_BPF_RING_SIZE, MAX_DEFAULT_BPF_RING_SIZE);
	struct bpf_sampler_options options = {
		.ring_count = *vec_get_last(cpus) + 1,
		.ring_size = bits_round_down_to_power_of_two(context->sampling->ring_size
								     ?: default_ring_size),
		.include_event_id = sampler->attr.sample_type & PERF_SAMPLE_ID,
		.filter = sampler->source.is_filtered ? context->filter : nullptr,
	};
	struct error *error = bpf_sampler_load(&options, &sampler->bpf_sampler);

	/* Before Linux 6.0, a value of an array map, which holds a ring, is limited to 4 MiB. */
	if (error && error->errno_value == E2BIG && options.ring_size > MIN_DEFAULT_BPF_RING_SIZE) {
		error_free(error);
		options.ring_size = MIN_DEFAULT_BPF_RING_SIZE;
		error = bpf_sampler_load(&options, &sampler->bpf_sampler);
	}
	sampler->bpf_load_error = error;
}

static void configure_stack_copies(struct sampler *sampler, const struct probe_context *context)
{
	struct perf_event_attr *attr = &sampler->attr;

	/* A tracepoint accepts only BPF programs of another type. */
	if (context->filter && !sampler->is_kernel_denied && attr->type != PERF_TYPE_TRACEPOINT &&
	    !attr->precise_ip)
		load_bpf_sampler(sampler, context);
	if (sampler->bpf_sampler)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = arch_get_host()->sampled_register_mask;
}

static void configure_deferred_callchains(struct sampler *sampler, const struct scope *scope)
{
	sampler->attr.sample_type |= PERF_SAMPLE_CALLCHAIN;

	struct perf_event_attr deferred_attr = sampler->attr;
	event_attr_set_native_flag(&deferred_attr, ATTR_DEFER_CALLCHAIN);

	struct error *error = event_probe(&deferred_attr, scope);
	if (error)
		log_info("this kernel cannot defer call chains; recording with --call-graph fp");
	else
		sampler->attr = deferred_attr;
	error_free(error);
}

static void configure_frame_pointer_callchains(struct perf_event_attr *attr)
{
	const struct arch *arch = arch_get_host();

	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* The return address of a leaf function may exist only in the link register. */
	if (arch->link_register != NO_REGISTER) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = BIT(arch->dwarf_to_perf_register[arch->link_register]);
	}
}

struct error *sampler_configure(struct sampler *sampler, const struct event_spec *spec,
				const struct sampler_environment *environment)
{
	const struct sampling_config *sampling = environment->sampling;
	const struct scope *scope = environment->scope;
	struct probe_context context = {
		.sampling = sampling,
		.scope = scope,
		.ring_cpus = environment->ring_cpus,
		.filter = environment->filter,
		.max_sample_rate_hz = file_read_number(
			"/proc/sys/kernel/perf_event_max_sample_rate", DEFAULT_MAX_SAMPLE_RATE_HZ),
	};

	*sampler = (struct sampler){};
	if (!sampling->period && sampling->frequency_hz > context.max_sample_rate_hz)
		return error_create("the frequency of %" PRIu64 " Hz exceeds "
				    "kernel.perf_event_max_sample_rate; use -F %" PRIu64 " or less",
				    sampling->frequency_hz, context.max_sample_rate_hz);
	if (spec)
		TRY(select_event(sampler, spec->name, spec->attr, &context));
	else
		TRY(select_default_event(sampler, &context));

	sampler->source.is_filtered = can_filter_event(&sampler->attr, &context);
	/* A thread may get events from two attach passes. The id identifies the duplicates. */
	if (scope->kind == SCOPE_PROCESS_TREES && !sampler->source.is_filtered)
		sampler->attr.sample_type |= PERF_SAMPLE_ID;
	if (call_graph_mode_copies_stacks(sampling->call_graph))
		configure_stack_copies(sampler, &context);
	else if (sampling->call_graph == CALL_GRAPH_FP_DEFER)
		configure_deferred_callchains(sampler, scope);
	else if (sampling->call_graph == CALL_GRAPH_FP)
		configure_frame_pointer_callchains(&sampler->attr);
	sampler->is_paused = sampling->start_paused;
	return nullptr;
}
