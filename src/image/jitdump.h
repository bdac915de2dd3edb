/* Reads a jitdump file, in either byte order, while it grows. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "image/jit_function.h"

/* The state of a reader. A zero-initialized reader starts at the beginning of the file. */
struct jitdump {
	uint64_t offset; /* of the first unread record; 0 until the file header is read */
	bool needs_byte_swap;
	/* The timestamps are from a hardware counter, and are not comparable with sample times. */
	bool has_arch_timestamps;
	/* The amount by which the addresses of line tables are too high. */
	uint64_t line_address_bias;
	struct map functions_by_index; /* code index to struct jit_function */
	/* Start address to struct jit_function, for line tables that precede their load record. */
	struct map pending_lines_by_address;
};

/* Returns whether `path` names a jitdump file, which a JIT announces by mapping it. */
bool jitdump_is_path(const char *path);

/*
 * Calls `handle_function` for each function that the unread records load or move. Names and line
 * tables are allocated in `arena`. Stops at a truncated or corrupt record.
 */
void jitdump_read(struct jitdump *dump, int dump_fd, struct arena *arena,
		  jit_function_fn *handle_function, void *context);
void jitdump_free(struct jitdump *dump);
