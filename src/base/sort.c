/* Sorts key-value pairs with an LSD radix sort, or an insertion sort if there are few. */
#include "base/sort.h"

constexpr size_t MAX_INSERTION_SORT_COUNT = 48;
constexpr unsigned DIGIT_BITS = 8;
constexpr size_t RADIX = 1 << DIGIT_BITS;

static void sort_by_insertion(struct u64_pair *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct u64_pair item = items[i];
		size_t index = i;

		for (; index && items[index - 1].key > item.key; index--)
			items[index] = items[index - 1];
		items[index] = item;
	}
}

static size_t get_digit(uint64_t key, unsigned shift)
{
	return key >> shift & (RADIX - 1);
}

/* Copies `source` to `destination` in stable order of the digit at bit `shift`. */
static void sort_by_digit(const struct u64_pair *source, struct u64_pair *destination, size_t count,
			  unsigned shift)
{
	size_t bucket_offsets[RADIX] = {};
	size_t offset = 0;

	for (size_t i = 0; i < count; i++)
		bucket_offsets[get_digit(source[i].key, shift)]++;
	for (size_t digit = 0; digit < RADIX; digit++) {
		size_t bucket_size = bucket_offsets[digit];

		bucket_offsets[digit] = offset;
		offset += bucket_size;
	}
	for (size_t i = 0; i < count; i++)
		destination[bucket_offsets[get_digit(source[i].key, shift)]++] = source[i];
}

/* Skips the digits that have no bit in `varying_bits`, because all keys agree in them. */
static void sort_by_radix(struct u64_pair *items, size_t count, uint64_t varying_bits)
{
	AUTO_FREE struct u64_pair *buffer = xreallocarray(nullptr, count, sizeof(*buffer));
	struct u64_pair *source = items;

	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if (get_digit(varying_bits, shift) == 0)
			continue;

		struct u64_pair *destination = source == items ? buffer : items;
		sort_by_digit(source, destination, count, shift);
		source = destination;
	}
	if (source != items)
		memcpy(items, source, count * sizeof(*items));
}

void u64_pairs_sort(struct u64_pair *items, size_t count)
{
	uint64_t varying_bits = 0;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying_bits |= items[i].key ^ items[i - 1].key;
		is_sorted &= items[i].key >= items[i - 1].key;
	}
	if (is_sorted)
		return;
	if (count <= MAX_INSERTION_SORT_COUNT)
		sort_by_insertion(items, count);
	else
		sort_by_radix(items, count, varying_bits);
}
