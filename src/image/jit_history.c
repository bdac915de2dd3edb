/* Indexes overlapping address ranges in a hierarchical grid. */
#include "image/jit_history.h"

#include "base/bits.h"

constexpr unsigned MIN_LEVEL = 6;
constexpr unsigned MAX_LEVEL = 63;

/* The shift frees the MIN_LEVEL high bits of the address, which then hold the level. */
static uint64_t make_cell_key(unsigned level, uint64_t address)
{
	return (uint64_t)level << (64 - MIN_LEVEL) | address >> level;
}

void jit_history_free(struct jit_history *history)
{
	map_foreach(entry, &history->cell_by_key) {
		u32_vec *cell = map_entry_get_pointer(entry);

		vec_free(cell);
		free(cell);
	}
	map_free(&history->cell_by_key);
	vec_free(&history->functions);
}

static void add_to_cell(struct jit_history *history, uint64_t key, uint32_t index)
{
	u32_vec *cell = map_get_pointer(&history->cell_by_key, key);

	if (!cell) {
		cell = xcalloc(1, sizeof(*cell));
		map_put_pointer(&history->cell_by_key, key, cell);
	}
	vec_push(cell, index);
}

static void raise_load_time(struct jit_load_time *time, const struct jit_load_time *minimum)
{
	time->earliest_buffered_ns = MAX(time->earliest_buffered_ns, minimum->earliest_buffered_ns);
	time->earliest_ns = MAX(time->earliest_ns, minimum->earliest_ns);
	time->latest_ns = MAX(time->latest_ns, minimum->latest_ns);
}

void jit_history_add(struct jit_history *history, const struct jit_function *function)
{
	uint32_t index = history->functions.count;
	uint64_t end = function->start + function->size;

	if (end <= function->start)
		return;
	vec_push(&history->functions, *function);
	if (index)
		raise_load_time(&history->functions.items[index].load_time,
				&history->functions.items[index - 1].load_time);

	unsigned level = CLAMP(bits_get_width(function->size - 1), MIN_LEVEL, MAX_LEVEL);
	uint64_t first_key = make_cell_key(level, function->start);
	uint64_t last_key = make_cell_key(level, end - 1);

	history->used_level_mask |= BIT(level);
	add_to_cell(history, first_key, index);
	if (last_key != first_key)
		add_to_cell(history, last_key, index);
}

/* Returns the cell of `address` on the lowest level of `level_mask`, or nullptr if it is empty. */
static const u32_vec *find_cell(const struct jit_history *history, uint64_t level_mask,
				uint64_t address)
{
	return map_get_pointer(&history->cell_by_key,
			       make_cell_key(bits_count_trailing_zeros(level_mask), address));
}

static bool contains_address(const struct jit_history *history, uint32_t index, uint64_t address)
{
	const struct jit_function *function = &history->functions.items[index];

	return address - function->start < function->size;
}

static size_t count_indexes_below(const u32_vec *cell, size_t end_index)
{
	size_t low = 0, high = cell->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (cell->items[middle] < end_index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t jit_history_find_last(const struct jit_history *history, uint64_t address,
			       size_t end_index)
{
	uint32_t last_index = NO_ID;

	for (uint64_t levels = history->used_level_mask; levels; levels &= levels - 1) {
		const u32_vec *cell = find_cell(history, levels, address);

		for (size_t slot = cell ? count_indexes_below(cell, end_index) : 0; slot--;) {
			uint32_t index = cell->items[slot];

			if (last_index != NO_ID && index < last_index)
				break;
			if (contains_address(history, index, address))
				last_index = index;
		}
	}
	return last_index;
}

uint32_t jit_history_find_first(const struct jit_history *history, uint64_t address)
{
	uint32_t first_index = NO_ID;

	for (uint64_t levels = history->used_level_mask; levels; levels &= levels - 1) {
		const u32_vec *cell = find_cell(history, levels, address);

		for (size_t slot = 0; cell && slot < cell->count && cell->items[slot] < first_index;
		     slot++)
			if (contains_address(history, cell->items[slot], address))
				first_index = cell->items[slot];
	}
	return first_index;
}
