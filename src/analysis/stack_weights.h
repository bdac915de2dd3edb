/* The samples of one event, summed by stack. Most analyses read these sums and no single sample. */
#pragma once

#include "base/sort.h"
#include "profile/profile.h"

constexpr uint32_t ALL_EVENTS = NO_ID;
constexpr double Z_95 = 1.959964;

struct sample_totals {
	uint64_t sample_count;
	/* The sum of the samples' periods. */
	uint64_t weight;
};

static inline void sample_totals_add(struct sample_totals *sum, struct sample_totals addend)
{
	sum->sample_count += addend.sample_count;
	sum->weight += addend.weight;
}

static inline int sample_totals_compare_descending(struct sample_totals left,
						   struct sample_totals right)
{
	return COMPARE(right.weight, left.weight) ?: COMPARE(right.sample_count, left.sample_count);
}

/* A zeroed struct is empty and selects the first event. */
struct stack_weights {
	/* An event index, or ALL_EVENTS, for which only the sample counts are meaningful. */
	uint32_t event;
	/* The number of off-CPU events that follow `event` and are summed with it. */
	uint32_t off_cpu_event_count;
	/* Indexed by node id. Nodes past the end have no samples. */
	VEC(struct sample_totals) totals_by_stack;
	struct sample_totals total;
	/* The sum of the squared sample weights. */
	double sum_of_squares;
};

static inline bool stack_weights_selects_event(const struct stack_weights *weights, uint32_t event)
{
	return weights->event == ALL_EVENTS ||
	       event - weights->event <= weights->off_cpu_event_count;
}

/* Returns the totals of `row`, or zero totals if `weights` does not select its event. */
static inline struct sample_totals stack_weights_get_row_totals(const struct stack_weights *weights,
								const struct sample_table *samples,
								size_t row)
{
	if (!stack_weights_selects_event(weights, samples->event[row]))
		return (struct sample_totals){};
	return (struct sample_totals){ sample_table_get_sample_count(samples, row),
				       samples->weight[row] };
}

/* Adds the samples of `profile` that `weights` selects. A recorder calls it for each batch. */
void stack_weights_add(struct stack_weights *weights, const struct profile *profile);
void stack_weights_free(struct stack_weights *weights);
#define AUTO_STACK_WEIGHTS AUTO(stack_weights_free)

/* Returns, for each node, whether it is on a sampled stack. The caller frees the array. */
bool *stack_weights_find_sampled(const struct stack_weights *weights,
				 const struct profile *profile);

/* Returns the weight of `subset` as a fraction of the total weight. */
double stack_weights_get_fraction(const struct stack_weights *weights, struct sample_totals subset);

/* Returns the totals that filters removed from the events that `weights` selects. */
struct filtered_samples stack_weights_sum_filtered(const struct stack_weights *weights,
						   const struct profile *profile);

/* Adds the filtered samples to the total, so that fractions refer to the unfiltered profile. */
void stack_weights_include_filtered(struct stack_weights *weights, const struct profile *profile);

/* Returns Kish's effective sample size, which is lower if the weights are unequal. */
double stack_weights_get_effective_sample_count(const struct stack_weights *weights);

struct confidence_interval {
	double low, high;
};

/* Returns the 95% Wilson score interval of `fraction`. */
struct confidence_interval
stack_weights_get_confidence_interval(const struct stack_weights *weights, double fraction);

/* Returns the totals of each event. The caller frees the array. */
struct sample_totals *sample_totals_compute_by_event(const struct profile *profile);
