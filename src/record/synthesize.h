/* Synthesizes events from the state of running processes in /proc. */
#pragma once

#include "capture/batch.h"
#include "event/int_vec.h"

/*
 * Appends a switch-out event for each thread of process `pid` that is blocked or stopped.
 * `selected_tids` restricts the threads, unless it is nullptr.
 */
void synthesize_switch_out_events(uint32_t pid, const int_vec *selected_tids, struct batch *batch);

/*
 * Appends the current thread names and executable mappings of process `pid`, as events at
 * `timestamp_ns`. If the mappings are readable, they replace those that the session knows.
 */
void synthesize_process_events(uint32_t pid, uint64_t timestamp_ns, struct batch *batch);
