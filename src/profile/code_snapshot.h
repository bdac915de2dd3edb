/* The machine code of the hottest functions, saved so that `annotate` works without the binary. */
#pragma once

#include "arch/arch.h"
#include "base/vec.h"

constexpr size_t MAX_CODE_SNAPSHOT_COUNT = 1024;

/* `start`, `size` and `image` equal those of the `struct function` whose code this is. */
struct code_snapshot {
	uint64_t start, size;
	uint32_t image;
	const struct arch *arch;
	uint8_t *bytes; /* owned by the snapshot */
};

typedef VEC(struct code_snapshot) code_snapshot_vec;

struct function;

/* Returns the snapshot of `function`, or nullptr if `snapshots` has none. */
const struct code_snapshot *code_snapshots_find(const code_snapshot_vec *snapshots,
						const struct function *function);
void code_snapshots_free(code_snapshot_vec *snapshots);
