/* One entry of a perf map or a jitdump file. */
#pragma once

#include "base/util.h"

struct jit_line {
	uint64_t offset; /* from the start of the function */
	const char *file;
	uint32_t line;
};

/* The bounds of the time at which a function was loaded at, or moved to, its address. */
struct jit_load_time {
	/* The lower bound if the runtime buffered the entry. It is at most `earliest_ns`. */
	uint64_t earliest_buffered_ns;
	uint64_t earliest_ns, latest_ns;
};

constexpr struct jit_load_time UNKNOWN_JIT_LOAD_TIME = { .latest_ns = UINT64_MAX };

struct jit_function {
	uint64_t start, size;
	struct jit_load_time load_time;
	const char *name;
	const struct jit_line *lines; /* sorted by offset */
	size_t line_count;
};

/* Receives a function from the reader of a perf map or jitdump file. */
typedef void jit_function_fn(void *context, const struct jit_function *function);
