/* Ranks functions by self samples, and copies the code of the hottest within a size budget. */
#include "symbolize/hot_code.h"

#include "base/sort.h"

/* The uncompressed budget grows with the sample count, so code stays a small part of the file. */
constexpr uint64_t BUDGET_BYTES_PER_SAMPLE = 6;
constexpr uint64_t MIN_BUDGET_BYTES = 4 * KIB;
constexpr uint64_t MAX_BUDGET_BYTES = MIB;
/* A function is hot if it has more than 1/200 of the samples. */
constexpr uint64_t HOT_THRESHOLD_DIVISOR = 200;

void hot_code_count_samples(u64_vec *sample_count_by_location, const struct profile *profile)
{
	const struct sample_table *samples = &profile->samples;

	vec_grow_zeroed(sample_count_by_location, profile->locations.count);
	for (size_t row = 0; row < samples->row_count; row++)
		hot_code_count_leaf_samples(sample_count_by_location, profile, samples->stack[row],
					    sample_table_get_sample_count(samples, row));
}

static void add_snapshot(code_snapshot_vec *snapshots, const struct function *function,
			 const struct image *image)
{
	uint8_t *bytes = image ? image_read_code(image, function->start, function->size) : nullptr;

	if (bytes)
		vec_push(snapshots, (struct code_snapshot){ .start = function->start,
							    .size = function->size,
							    .image = function->image,
							    .arch = image->arch,
							    .bytes = bytes });
}

/* Returns a (sample count, function id) pair for each function, sorted. The caller frees them. */
static struct u64_pair *rank_functions(const u64_vec *sample_count_by_location,
				       const struct profile_symbols *symbols)
{
	struct u64_pair *ranking = xcalloc(symbols->functions.count + 1, sizeof(*ranking));

	for (size_t location_id = 0; location_id < sample_count_by_location->count; location_id++) {
		size_t function_id = profile_symbols_get_containing_function(symbols, location_id) -
				     symbols->functions.items;

		ranking[function_id].key += sample_count_by_location->items[location_id];
		ranking[function_id].value = function_id;
	}
	u64_pairs_sort(ranking, symbols->functions.count);
	return ranking;
}

void hot_code_collect_snapshots(code_snapshot_vec *snapshots,
				const u64_vec *sample_count_by_location,
				const struct profile_symbols *symbols,
				const struct image *const *images)
{
	AUTO_FREE struct u64_pair *ranking = rank_functions(sample_count_by_location, symbols);
	uint64_t total_count = 0;

	vec_foreach(sample_count, sample_count_by_location)
		total_count += *sample_count;

	uint64_t hot_threshold = total_count / HOT_THRESHOLD_DIVISOR;
	uint64_t remaining_bytes =
		CLAMP(total_count * BUDGET_BYTES_PER_SAMPLE, MIN_BUDGET_BYTES, MAX_BUDGET_BYTES);

	for (size_t rank = symbols->functions.count;
	     rank > 0 && ranking[rank - 1].key > hot_threshold; rank--) {
		const struct function *function =
			&symbols->functions.items[ranking[rank - 1].value];

		if (function->size > remaining_bytes || snapshots->count == MAX_CODE_SNAPSHOT_COUNT)
			continue;
		if (!code_snapshots_find(snapshots, function))
			add_snapshot(snapshots, function, images[function->image]);
		if (code_snapshots_find(snapshots, function))
			remaining_bytes -= function->size;
	}
}

void hot_code_store_in_profile(struct profile *profile, struct binary_paths paths)
{
	AUTO_BINARY_TABLE struct binary_table binaries = binary_table_create(profile, paths);
	AUTO_VEC(u64_vec) sample_count_by_location = {};

	hot_code_count_samples(&sample_count_by_location, profile);
	for (size_t location_id = 0; location_id < sample_count_by_location.count; location_id++) {
		if (!sample_count_by_location.items[location_id])
			continue;

		const struct function *function =
			profile_symbols_get_containing_function(profile->symbols, location_id);

		binary_table_find_image(&binaries, function->image);
	}
	hot_code_collect_snapshots(&profile->code_snapshots, &sample_count_by_location,
				   profile->symbols, (const struct image *const *)binaries.images);
}
