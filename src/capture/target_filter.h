/*
 * The user-space side of the BPF target filter. With the filter, a target needs no per-thread perf
 * event, each of which would slow every context switch and would be detached by a setuid exec.
 */
#pragma once

#include "bpf/target_filter_abi.h"
#include "capture/ring_buffer.h"

struct bpf_object;
struct target_filter;

/* Returns the configuration with which a BPF program selects every task. */
struct target_filter_config target_filter_get_default_config(void);

/*
 * Creates an empty target table for `scope`, and starts to load the filter's programs on another
 * thread. Fails without the capabilities for BPF, or if `scope` cannot have per-CPU events.
 */
[[nodiscard]] struct error *target_filter_create(const struct scope *scope,
						 struct target_filter **ret);

/*
 * Waits for the programs to load, and adds the tasks of `scope` to the table. The functions for
 * samples and records below are valid only after this has succeeded, and if `scope` follows
 * threads.
 */
[[nodiscard]] struct error *target_filter_start(struct target_filter *filter,
						const struct scope *scope,
						const struct target *target);

/* Accepts nullptr. */
void target_filter_destroy(struct target_filter *filter);

struct target_filter_config target_filter_get_config(const struct target_filter *filter);

/* Makes `object`, which includes target_filter.bpf.h and is not loaded yet, use the table. */
[[nodiscard]] struct error *target_filter_share_table(const struct target_filter *filter,
						      const struct bpf_object *object);

/* Returns the program that drops other tasks' samples from a perf event. `filter` owns it. */
int target_filter_get_sample_program_fd(const struct target_filter *filter);

/*
 * Moves the target's side-band records from `set`, whose rings are unreadable, to `batch`. Returns
 * false if records were lost, of the target or of other processes.
 */
bool target_filter_drain_side_band(struct target_filter *filter, struct ring_set *set,
				   struct batch *batch);
