/* Opens, drains and controls the perf events of a configured sampler. */
#include "capture/sampler.h"

#include <unistd.h>

#include "session/profile_event.h"

/* A record has at most 65535 bytes, and the kernel shortens the stack copy to fit. */
constexpr uint32_t MAX_COPY_SIZE = 65528;
constexpr size_t MIN_COPIES_PER_RING = 4;
/* A ring that takes this long to fill absorbs the usual scheduling delays of the drain. */
constexpr uint64_t SUFFICIENT_FILL_TIME_NS = 20 * NS_PER_MS;
/* No sampling frequency reduces the copies below perf's default size. */
constexpr uint32_t MIN_REDUCED_COPY_SIZE = 8 * KIB;
/* sonde is woken when a ring holds its size divided by this, which leaves the rest for delays. */
constexpr size_t WAKEUP_DIVISOR = 8;
/* With the BPF sampler, the perf ring serves only to wake poll(). */
constexpr size_t WAKEUP_RING_PAGE_COUNT = 2;

struct error *sampler_map_rings(struct sampler *sampler, const int_vec *cpus, size_t ring_size)
{
	struct ring_set *rings = &sampler->source.rings;

	rings->is_wakeup_only = sampler->bpf_sampler != nullptr;
	if (rings->is_wakeup_only)
		return ring_set_open(rings, cpus, WAKEUP_RING_PAGE_COUNT * getpagesize(), 1);
	return ring_set_open(rings, cpus, ring_size, ring_size / WAKEUP_DIVISOR);
}

uint64_t sampler_get_interval_ns(const struct perf_event_attr *attr)
{
	if (attr->freq)
		return NS_PER_S / attr->sample_freq;
	return event_attr_is_clock(attr->type, attr->config) ? attr->sample_period : 0;
}

/*
 * Returns the size of the kernel's stack copies, each of which occupies that size in the ring. The
 * size is constant: a switch between events would race with clone(), which copies their state.
 */
static uint32_t choose_copy_size(const struct perf_event_attr *attr, size_t ring_size)
{
	uint64_t max_size = MIN(MAX_COPY_SIZE, ring_size / MIN_COPIES_PER_RING);
	uint64_t interval_ns = MIN(sampler_get_interval_ns(attr), SUFFICIENT_FILL_TIME_NS);

	if (!interval_ns)
		return max_size;

	uint64_t size = ring_size * interval_ns / SUFFICIENT_FILL_TIME_NS;
	return MIN(max_size, MAX(ALIGN_UP(size, sizeof(uint64_t)), MIN_REDUCED_COPY_SIZE));
}

void sampler_prepare_source(struct sampler *sampler, const struct target_filter *filter,
			    uint16_t event_index)
{
	struct event_source *source = &sampler->source;
	struct event_set *events = &source->events;

	source->rings.attr =
		event_attr_parse(cursor_create(&sampler->attr, sizeof(sampler->attr), false));
	source->rings.attr.event_index = event_index;
	*events = (struct event_set){ .attr = sampler->attr, .bpf_program_fd = -1 };
	events->attr.disabled = sampler->is_paused;
	if (sampler->attr.sample_type & PERF_SAMPLE_STACK_USER)
		events->attr.sample_stack_user =
			choose_copy_size(&sampler->attr, source->rings.ring_size);
	if (sampler->bpf_sampler)
		events->bpf_program_fd = bpf_sampler_get_program_fd(sampler->bpf_sampler);
	else if (source->is_filtered)
		events->bpf_program_fd = target_filter_get_sample_program_fd(filter);
}

void sampler_close(struct sampler *sampler)
{
	event_source_close(&sampler->source);
	bpf_sampler_destroy(sampler->bpf_sampler);
	error_free(sampler->bpf_load_error);
	free(sampler->name);
}

struct profile_event sampler_get_profile_event(const struct sampler *sampler)
{
	struct profile_event event =
		profile_event_from_attr(&sampler->source.rings.attr, sampler->name);

	if (sampler->bpf_sampler)
		event.flags |= PROFILE_EVENT_FLAG_STACKS | PROFILE_EVENT_FLAG_UNWOUND;
	return event;
}

/* Adds the part of `total_lost_count` that has not been reported yet to `batch`. */
static void add_lost_count(struct sampler *sampler, struct batch *batch, uint64_t total_lost_count)
{
	if (total_lost_count <= sampler->reported_lost_count)
		return;
	batch->stats[RECORDING_STAT_LOST_RING_FULL] +=
		total_lost_count - sampler->reported_lost_count;
	sampler->reported_lost_count = total_lost_count;
}

/*
 * The kernel emits PERF_RECORD_LOST only with the next record that fits in the ring buffer, so the
 * last losses may never be reported. This reads PERF_FORMAT_LOST from each event as well.
 */
static uint64_t read_lost_count(const struct sampler *sampler)
{
	return MAX(event_source_read_totals(&sampler->source).lost_count,
		   sampler->source.rings.lost_record_count);
}

void sampler_drain(struct sampler *sampler, struct batch *batch, enum drop_policy drop_policy)
{
	if (sampler->bpf_sampler)
		bpf_sampler_drain(sampler->bpf_sampler, sampler->source.rings.attr.event_index,
				  batch, drop_policy);

	bool was_ring_full = ring_set_drain(&sampler->source.rings, batch, drop_policy) != 0;

	if (sampler->bpf_sampler)
		add_lost_count(sampler, batch, bpf_sampler_get_lost_count(sampler->bpf_sampler));
	else if (was_ring_full)
		add_lost_count(sampler, batch, read_lost_count(sampler));
	else
		add_lost_count(sampler, batch, sampler->source.rings.lost_record_count);
}

/* Returns the total number of samples that were drained, including those that were then dropped. */
static uint64_t get_drained_count(const struct sampler *sampler)
{
	if (sampler->bpf_sampler)
		return bpf_sampler_get_drained_count(sampler->bpf_sampler);
	return sampler->source.rings.drained_sample_count;
}

void sampler_set_enabled(struct sampler *sampler, bool is_enabled)
{
	sampler->is_paused = !is_enabled;
	event_source_set_enabled(&sampler->source, is_enabled);
}

uint64_t sampler_read_sample_count(struct sampler *sampler, struct batch *batch)
{
	if (!sampler->bpf_sampler)
		add_lost_count(sampler, batch, read_lost_count(sampler));
	return sampler->reported_lost_count + get_drained_count(sampler);
}
