/* Writes gprof's gmon.out for one image. <sys/gmon_out.h> describes the records. */
#include <math.h>
#include <sys/gmon_out.h>
#include <unistd.h>

#include "analysis/programs.h"
#include "base/log.h"
#include "base/sort.h"
#include "base/string.h"
#include "export/exporter.h"
#include "image/binary_table.h"

/*
 * BIN_SIZE is the smallest bin that gprof supports. Only address ranges with samples get a
 * histogram record, and gprof sums the records of one range.
 */
constexpr size_t BIN_SIZE = 2;
constexpr size_t BINS_PER_HISTOGRAM = 512;
constexpr size_t HISTOGRAM_RANGE_SIZE = BIN_SIZE * BINS_PER_HISTOGRAM;
constexpr size_t UNIT_NAME_SIZE = 15;
constexpr uint32_t MAX_SAMPLE_COUNT = UINT32_MAX;

struct gmon_writer {
	const struct export_request *request;
	FILE *out;
	uint32_t image;
	const struct arch *arch;
};

/* Writes the low `size` bytes of `value` in the byte order of the image. */
static void write_integer(const struct gmon_writer *writer, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		size_t byte_index = writer->arch->is_big_endian ? size - 1 - i : i;

		putc((uint8_t)(value >> (8 * byte_index)), writer->out);
	}
}

static const struct function *get_node_function(const struct profile *profile, uint32_t node)
{
	return profile_symbols_get_containing_function(profile->symbols,
						       profile->nodes.items[node].location);
}

static uint64_t get_node_address(const struct profile *profile, uint32_t node)
{
	return location_get_lookup_offset(
		       &profile->locations.items[profile->nodes.items[node].location]) +
	       get_node_function(profile, node)->bias;
}

/*
 * Returns the histogram bin of `node`. gprof attributes a bin that spans two functions to the
 * second, so samples at the end of the first move to the preceding bin.
 */
static uint64_t get_node_bin(const struct profile *profile, uint32_t node)
{
	const struct function *function = get_node_function(profile, node);
	uint64_t bin = get_node_address(profile, node) / BIN_SIZE;
	uint64_t end_bin = (function->start + function->bias + function->size) / BIN_SIZE;

	return function->size > 1 && bin == end_bin ? bin - 1 : bin;
}

/*
 * Writes one histogram record, and subtracts from `counts` what fits in its 16-bit bins. Returns
 * whether any count remains.
 */
static bool write_histogram(const struct gmon_writer *writer, uint64_t range_index,
			    uint64_t *counts)
{
	struct sample_totals total = writer->request->weights->total;
	bool is_time = writer->request->weight == EXPORT_WEIGHT_TIME;
	bool has_remainder = false;
	double rate_hz = is_time ? round((double)total.sample_count * NS_PER_S /
					 (double)MAX(total.weight, 1))
				 : 1;
	static const char seconds_unit[UNIT_NAME_SIZE] = "seconds";
	static const char samples_unit[UNIT_NAME_SIZE] = "samples";

	write_integer(writer, GMON_TAG_TIME_HIST, 1);
	write_integer(writer, range_index * HISTOGRAM_RANGE_SIZE, writer->arch->word_size);
	write_integer(writer, (range_index + 1) * HISTOGRAM_RANGE_SIZE, writer->arch->word_size);
	write_integer(writer, BINS_PER_HISTOGRAM, 4);
	write_integer(writer, (uint64_t)CLAMP(rate_hz, 1, INT32_MAX), 4);
	fwrite(is_time ? seconds_unit : samples_unit, 1, UNIT_NAME_SIZE, writer->out);
	write_integer(writer, is_time ? 's' : '1', 1);
	for (size_t bin = 0; bin < BINS_PER_HISTOGRAM; bin++) {
		uint64_t bin_count = MIN(counts[bin], UINT16_MAX);

		write_integer(writer, bin_count, 2);
		counts[bin] -= bin_count;
		if (counts[bin])
			has_remainder = true;
	}
	return has_remainder;
}

static void write_histograms(const struct gmon_writer *writer)
{
	const struct profile *profile = writer->request->profile;
	const struct stack_weights *weights = writer->request->weights;
	AUTO_VEC(u64_pair_vec) bins = {};
	uint64_t counts[BINS_PER_HISTOGRAM] = {};

	for (size_t node = STACK_ROOT_COUNT; node < weights->totals_by_stack.count; node++) {
		uint64_t sample_count = weights->totals_by_stack.items[node].sample_count;

		if (sample_count && get_node_function(profile, node)->image == writer->image)
			vec_push(&bins,
				 (struct u64_pair){ get_node_bin(profile, node), sample_count });
	}
	if (!bins.count)
		write_histogram(writer, 0, counts); /* gprof requires at least one histogram */
	u64_pairs_sort(bins.items, bins.count);
	vec_foreach(bin, &bins) {
		uint64_t range_index = bin->key / BINS_PER_HISTOGRAM;

		counts[bin->key % BINS_PER_HISTOGRAM] += bin->value;
		if (bin != vec_get_last(&bins) && bin[1].key / BINS_PER_HISTOGRAM == range_index)
			continue;
		for (bool has_remainder = true; has_remainder;)
			has_remainder = write_histogram(writer, range_index, counts);
	}
}

static void write_arc(const struct gmon_writer *writer, uint64_t caller_address,
		      uint64_t callee_address, uint64_t count)
{
	write_integer(writer, GMON_TAG_CG_ARC, 1);
	write_integer(writer, caller_address, writer->arch->word_size);
	write_integer(writer, callee_address, writer->arch->word_size);
	write_integer(writer, MIN(count, UINT32_MAX), 4);
}

/*
 * Writes the call graph. Sampling cannot count calls, so an arc's count is the number of samples in
 * the callee and its descendants.
 */
static void write_arcs(const struct gmon_writer *writer)
{
	const struct profile *profile = writer->request->profile;
	const struct stack_weights *weights = writer->request->weights;
	AUTO_FREE uint64_t *inclusive_counts =
		xcalloc(profile->nodes.count, sizeof(*inclusive_counts));
	AUTO_VEC(u64_pair_vec) arcs = {};
	uint64_t count = 0;

	for (size_t node = weights->totals_by_stack.count; node-- > STACK_ROOT_COUNT;) {
		uint32_t parent = profile->nodes.items[node].parent;
		const struct function *callee = get_node_function(profile, node);

		inclusive_counts[node] += weights->totals_by_stack.items[node].sample_count;
		inclusive_counts[parent] += inclusive_counts[node];
		if (inclusive_counts[node] && !stack_is_root(parent) &&
		    callee->image == writer->image &&
		    get_node_function(profile, parent)->image == writer->image)
			vec_push(&arcs, (struct u64_pair){
						bits_pack_u32_pair(
							profile->nodes.items[parent].location,
							callee - profile->symbols->functions.items),
						node });
	}
	u64_pairs_sort(arcs.items, arcs.count);
	vec_foreach(arc, &arcs) {
		const struct function *callee = get_node_function(profile, arc->value);

		count += inclusive_counts[arc->value];
		if (arc == vec_get_last(&arcs) || arc[1].key != arc->key) {
			write_arc(
				writer,
				get_node_address(profile, profile->nodes.items[arc->value].parent),
				callee->start + callee->bias, count);
			count = 0;
		}
	}
}

/*
 * Returns the id of the requested image, preferring a match of the full path, or 0 if there is
 * none.
 */
static uint32_t select_image(const struct export_request *request)
{
	const struct profile *profile = request->profile;
	uint32_t base_name_match = 0;

	if (!request->image)
		return programs_find_main(profile, request->weights);
	for (uint32_t id = 1; id < profile->images.count; id++) {
		const struct profile_image *image = &profile->images.items[id];

		if (image->kind != IMAGE_ELF ||
		    strcmp(path_get_basename(image->path), path_get_basename(request->image)) != 0)
			continue;
		if (strcmp(image->path, request->image) == 0)
			return id;
		base_name_match = base_name_match ?: id;
	}
	return base_name_match;
}

struct error *export_write_gmon(const struct export_request *request, FILE *out)
{
	AUTO_BINARY_TABLE struct binary_table binaries =
		binary_table_create(request->profile, request->binaries);
	struct gmon_writer writer = { .request = request,
				      .out = out,
				      .image = select_image(request) };
	const struct image *image_file = binary_table_find_image(&binaries, writer.image);
	const char *path = request->profile->images.items[writer.image].path;

	if (!writer.image)
		return error_create("the profile has no addresses in %s; --image names an ELF file",
				    request->image ?: "a program");
	if (request->weights->total.sample_count > MAX_SAMPLE_COUNT)
		return error_create("gprof counts at most %u samples", MAX_SAMPLE_COUNT);
	writer.arch = image_file ? image_file->arch
				 : arch_find_by_name(request->profile->header[HEADER_ARCH]);
	if (writer.arch == &arch_unknown)
		return error_create("the word size and byte order of %s are not known", path);
	if (!image_file)
		log_warning("%s %s", path,
			    binary_table_get_failure_reason(&binaries, writer.image));
	log_info("this is the profile of %s; --image chooses another", path);

	fputs(GMON_MAGIC, out);
	write_integer(&writer, GMON_VERSION, 4);
	fwrite(&(struct gmon_hdr){}, 1, sizeof((struct gmon_hdr){}.spare), out);
	write_histograms(&writer);
	write_arcs(&writer);
	return nullptr;
}
