/* Explains why the kernel rejected a perf event or a ring buffer, and names the smallest remedy. */
#pragma once

#include "event/scope.h"

/* The settings that determine whether this process may open a perf event. */
struct perf_permissions {
	long paranoid_level;	 /* kernel.perf_event_paranoid */
	bool has_seccomp_filter; /* a seccomp filter intercepts perf_event_open() */
	bool is_privileged;	 /* the process has CAP_PERFMON or CAP_SYS_ADMIN */
	enum scope_kind scope_kind;
};

/* Reads the current settings. A `scope` of nullptr stands for a child process of sonde. */
struct perf_permissions perf_permissions_read(const struct scope *scope);

/* Returns the diagnostic for a perf_event_open() of `event_name` that failed with `errno_value`. */
[[nodiscard]] struct error *format_event_open_error(int errno_value, const char *event_name,
						    const struct perf_permissions *permissions);

/*
 * Frees `cause`, an error from opening `event_name` in `scope`, and returns the diagnostic for it.
 * Returns nullptr if `cause` is nullptr.
 */
[[nodiscard]] struct error *event_explain_open_error(struct error *cause, const char *event_name,
						     const struct scope *scope);

/* Takes `cause`, an error from mapping even the smallest ring buffers, and returns a diagnostic. */
[[nodiscard]] struct error *event_explain_ring_error(struct error *cause);
