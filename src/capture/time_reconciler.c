/* Keeps the totals of each sampler, and turns their increase into the ledger's time statistics. */
#include "capture/time_reconciler.h"

#include "base/clock.h"
#include "perf/decode.h"

void time_reconciler_open(struct time_reconciler *reconciler, struct sampler *samplers,
			  size_t sampler_count, const struct scope *scope,
			  const struct target *target)
{
	*reconciler = (struct time_reconciler){
		.samplers = samplers,
		.new_thread_count = scope->ids.count,
		.interval_start_ns = clock_get_monotonic_ns(),
	};
	vec_grow_zeroed(&reconciler->accounts, sampler_count);
	cpu_time_source_open(&reconciler->source, scope, target, !samplers[0].is_paused);
}

void time_reconciler_close(struct time_reconciler *reconciler)
{
	cpu_time_source_close(&reconciler->source);
	vec_free(&reconciler->accounts);
}

static void add_sample(struct time_reconciler *reconciler, uint16_t event_index, uint64_t period)
{
	if (event_index >= reconciler->accounts.count)
		return;
	reconciler->accounts.items[event_index].batched_count++;
	reconciler->accounts.items[event_index].batched_period_sum += period;
}

static void add_perf_record(struct time_reconciler *reconciler, const struct batch_entry *entry)
{
	struct perf_record record = perf_record_from_header(batch_entry_get_payload(entry), false);

	if (record.type == PERF_RECORD_FORK) {
		reconciler->new_thread_count++;
		cpu_time_source_add_process(&reconciler->source, cursor_read_u32(&record.body));
	} else if (record.type == PERF_RECORD_SAMPLE &&
		   entry->event_index < reconciler->accounts.count) {
		const struct sampler *sampler = &reconciler->samplers[entry->event_index];

		add_sample(reconciler, entry->event_index,
			   perf_record_get_period(&sampler->source.rings.attr, &record));
	}
}

void time_reconciler_add_drain(struct time_reconciler *reconciler, const struct batch *batch,
			       size_t start_offset)
{
	for (size_t offset = start_offset; offset < batch->entries.count;) {
		const struct batch_entry *entry =
			(const struct batch_entry *)(batch->entries.items + offset);

		if (entry->kind == BATCH_ENTRY_BPF_SAMPLE) {
			const struct bpf_sample *sample = batch_entry_get_payload(entry);

			add_sample(reconciler, entry->event_index, sample->period);
		} else if (entry->kind == BATCH_ENTRY_PERF_RECORD) {
			add_perf_record(reconciler, entry);
		}
		offset += sizeof(*entry) + entry->size;
	}
	cpu_time_source_poll(&reconciler->source);
}

/* Returns the increase of the totals of sampler `index`, and starts its next interval. */
static struct sampled_totals take_interval_totals(struct time_reconciler *reconciler, size_t index,
						  struct batch *batch)
{
	struct sampler *sampler = &reconciler->samplers[index];
	struct sampler_account *account = &reconciler->accounts.items[index];
	struct event_totals event = event_source_read_totals(&sampler->source);
	struct sampled_totals start = account->interval_start;
	struct sampled_totals end = {
		.sample_count = sampler_read_sample_count(sampler, batch),
		.event_count = event.count,
		.running_ns = event.running_ns,
	};
	uint64_t sample_count = end.sample_count - start.sample_count;
	/* The period of a lost sample is unknown unless it is fixed. */
	uint64_t lost_period =
		sampler->attr.freq ? account->batched_period_sum / MAX(account->batched_count, 1)
				   : sampler->attr.sample_period;
	uint64_t period_sum = account->batched_period_sum +
			      saturating_sub(sample_count, account->batched_count) * lost_period;
	const struct scope *scope = reconciler->source.scope;

	*account = (struct sampler_account){ .interval_start = end };
	return (struct sampled_totals){
		.sample_count = sample_count,
		.period_sum = period_sum,
		.event_count = saturating_sub(end.event_count, start.event_count),
		.running_ns = saturating_sub(end.running_ns, start.running_ns),
		.instance_count = scope_kind_follows_threads(scope->kind)
					  ? reconciler->new_thread_count
					  : scope->cpus.count,
	};
}

static struct measured_time measure_interval(struct time_reconciler *reconciler,
					     uint64_t drain_start_ns)
{
	struct measured_time measured = cpu_time_source_finish_interval(&reconciler->source);
	uint64_t now_ns = clock_get_monotonic_ns();

	/* The samples since the drain belong to the next interval, but their time to this one. */
	if (reconciler->source.is_enabled)
		measured.error_ns += (double)(measured.target.total_ns + measured.idle_ns) *
				     (now_ns - drain_start_ns) /
				     MAX(now_ns - reconciler->interval_start_ns, 1);
	measured.error_ns += reconciler->surplus_ns;
	reconciler->interval_start_ns = now_ns;
	return measured;
}

void time_reconciler_finish_interval(struct time_reconciler *reconciler, struct batch *batch,
				     uint64_t drain_start_ns)
{
	struct measured_time measured = measure_interval(reconciler, drain_start_ns);
	uint64_t worst_stats[RECORDING_STAT_COUNT] = {};
	uint64_t max_unsampled_ns = 0;

	/* The statistics are not kept by event, so they describe the event that missed the most. */
	for (size_t i = 0; i < reconciler->accounts.count; i++) {
		const struct sampler *sampler = &reconciler->samplers[i];
		struct unsampled_time_input input = {
			.attr = &sampler->attr,
			.is_kernel_denied = sampler->is_kernel_denied,
			.is_filtered = sampler->source.is_filtered,
			.uses_bpf = sampler->bpf_sampler != nullptr,
			.totals = take_interval_totals(reconciler, i, batch),
			.measured = measured,
		};
		uint64_t stats[RECORDING_STAT_COUNT] = {};
		uint64_t unsampled_ns = unsampled_time_compute(&input, stats);

		if (i == 0 || unsampled_ns > max_unsampled_ns) {
			memcpy(worst_stats, stats, sizeof(stats));
			max_unsampled_ns = unsampled_ns;
		}
	}
	for (size_t stat = 0; stat < RECORDING_STAT_COUNT; stat++)
		batch->stats[stat] += worst_stats[stat];
	reconciler->surplus_ns = saturating_sub(worst_stats[RECORDING_STAT_CPU_NS],
						measured.target.total_ns + measured.idle_ns);
	reconciler->new_thread_count = 0;
}
