/* Decodes the BPF sampler's samples, and derives stack size hints from their callchains. */
#pragma once

#include "bpf/sampler_abi.h"
#include "perf/decode.h"
#include "unwind/unwind.h"

/* Passes `record` to the sink of `decoder`, as a sample that points into `record`. */
void bpf_sample_decode(struct decoder *decoder, const struct bpf_sample *record,
		       uint16_t event_index);

/*
 * Updates the hint for the process of `record` from `summary`, the result of unwinding it.
 * `hints` is an array of SAMPLER_HINT_COUNT hints, which the BPF program reads concurrently.
 */
void bpf_sample_update_stack_size_hint(struct stack_size_hint *hints,
				       const struct bpf_sample *record,
				       const struct unwind_summary *summary);
