/* Applies row operations to every column of a sample table. */
#include "profile/sample_table.h"

#include <assert.h>

#include "base/sort.h"

constexpr size_t MIN_ROW_CAPACITY = 1024;

/* Calls `X(type, name)` for the mandatory columns, and for `sample_count` if `samples` has it. */
#define FOR_EACH_ALLOCATED_COLUMN(samples, X)     \
	do {                                      \
		FOR_EACH_SAMPLE_COLUMN(X)         \
		if ((samples)->sample_count)      \
			X(uint64_t, sample_count) \
	} while (0)

void sample_table_free(struct sample_table *samples)
{
#define FREE_COLUMN(type, name) free(samples->name);
	FOR_EACH_ALLOCATED_COLUMN(samples, FREE_COLUMN);
	*samples = (struct sample_table){};
}

void sample_table_reserve(struct sample_table *samples, size_t extra_row_count)
{
	if (likely(samples->capacity - samples->row_count >= extra_row_count))
		return;

	size_t required_capacity = MAX(samples->row_count + extra_row_count, MIN_ROW_CAPACITY);

	samples->capacity = MAX(required_capacity, 2 * samples->capacity);
#define GROW_COLUMN(type, name) \
	samples->name = xreallocarray(samples->name, samples->capacity, sizeof(type));
	FOR_EACH_ALLOCATED_COLUMN(samples, GROW_COLUMN);
}

static void add_sample_count_column(struct sample_table *samples)
{
	samples->sample_count =
		xreallocarray(nullptr, samples->capacity, sizeof(*samples->sample_count));
	for (size_t row_index = 0; row_index < samples->row_count; row_index++)
		samples->sample_count[row_index] = 1;
}

void sample_table_append(struct sample_table *samples, const struct sample_row *row,
			 uint64_t sample_count)
{
	size_t row_index = samples->row_count;

	sample_table_reserve(samples, 1);
#define STORE_CELL(type, name) samples->name[row_index] = row->name;
	FOR_EACH_SAMPLE_COLUMN(STORE_CELL)
	if (unlikely(sample_count != 1 && !samples->sample_count))
		add_sample_count_column(samples);
	if (unlikely(samples->sample_count))
		samples->sample_count[row_index] = sample_count;
	samples->row_count = row_index + 1;
}

void sample_table_move_row(struct sample_table *samples, size_t source_index,
			   size_t destination_index)
{
#define MOVE_CELL(type, name) samples->name[destination_index] = samples->name[source_index];
	FOR_EACH_ALLOCATED_COLUMN(samples, MOVE_CELL);
}

void sample_table_remove_prefix(struct sample_table *samples, size_t row_count)
{
	assert(row_count <= samples->row_count);
	if (!row_count)
		return;
	samples->row_count -= row_count;
#define SHIFT_COLUMN(type, name) \
	memmove(samples->name, samples->name + row_count, samples->row_count * sizeof(type));
	FOR_EACH_ALLOCATED_COLUMN(samples, SHIFT_COLUMN);
}

static bool is_sorted_by_timestamp(const struct sample_table *samples)
{
	for (size_t row_index = 1; row_index < samples->row_count; row_index++) {
		if (samples->timestamp_ns[row_index - 1] > samples->timestamp_ns[row_index])
			return false;
	}
	return true;
}

/* Frees `column` and returns a copy in which row N is the former row `order[N].value`. */
static void *permute_column(const struct sample_table *samples, void *column, size_t cell_size,
			    const struct u64_pair *order)
{
	const char *source = column;
	char *destination = xreallocarray(nullptr, samples->capacity, cell_size);

	for (size_t row_index = 0; row_index < samples->row_count; row_index++)
		memcpy(destination + row_index * cell_size,
		       source + order[row_index].value * cell_size, cell_size);
	free(column);
	return destination;
}

void sample_table_sort(struct sample_table *samples)
{
	if (is_sorted_by_timestamp(samples))
		return;

	AUTO_FREE struct u64_pair *order =
		xreallocarray(nullptr, samples->row_count, sizeof(*order));

	for (size_t row_index = 0; row_index < samples->row_count; row_index++)
		order[row_index] = (struct u64_pair){ samples->timestamp_ns[row_index], row_index };
	u64_pairs_sort(order, samples->row_count);
#define PERMUTE_COLUMN(type, name) \
	samples->name = permute_column(samples, samples->name, sizeof(type), order);
	FOR_EACH_ALLOCATED_COLUMN(samples, PERMUTE_COLUMN);
}

struct sample_table sample_table_get_slice(const struct sample_table *samples, size_t first_index,
					   size_t row_count)
{
	struct sample_table slice = { .row_count = row_count, .capacity = row_count };

	assert(first_index + row_count <= samples->row_count);
#define SLICE_COLUMN(type, name) slice.name = samples->name + first_index;
	/* The columns of an empty table are null pointers. */
	if (row_count)
		FOR_EACH_ALLOCATED_COLUMN(samples, SLICE_COLUMN);
	return slice;
}
