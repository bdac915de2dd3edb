/* The functions of one perf map or jitdump file in load order, indexed by address. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "image/jit_function.h"

/* A zero-initialized history is empty. */
struct jit_history {
	/* No bound of a function's load time is less than the same bound of an earlier function. */
	VEC(struct jit_function) functions;
	/*
	 * Each level divides the address space into cells of 2^level bytes. A function is listed in
	 * the one or two cells that it overlaps on the lowest level whose cells are at least its
	 * size. A cell is a u32_vec of ascending indexes into `functions`.
	 */
	struct map cell_by_key;
	uint64_t used_level_mask;
};

void jit_history_free(struct jit_history *history);

/* Appends `function`, unless its range is empty. Its name and lines must outlive `history`. */
void jit_history_add(struct jit_history *history, const struct jit_function *function);

/* Returns the index of the last function below `end_index` that contains `address`, or NO_ID. */
uint32_t jit_history_find_last(const struct jit_history *history, uint64_t address,
			       size_t end_index);

/* Returns the index of the first function that contains `address`, or NO_ID. */
uint32_t jit_history_find_first(const struct jit_history *history, uint64_t address);
