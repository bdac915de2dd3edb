/*
 * Writes a gzip-compressed pprof profile. Protobuf allows the items of a repeated field anywhere in
 * a message, so each item is serialized separately and the complete message is never built.
 */
#include "analysis/programs.h"
#include "base/decompress.h"
#include "base/deflate.h"
#include "base/expansion.h"
#include "base/map.h"
#include "base/string.h"
#include "export/addresses.h"
#include "export/export_tree.h"
#include "pprof.pb-c.h"
#include "profile/limits.h"
#include "profile_file/column_batch.h"

/*
 * Declares `name` as a pointer to a new message. `&name` can serve as a repeated field of one item.
 */
// NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be in parentheses
#define MESSAGE(type, name, ...)                                       \
	Pprof__##type *name = &(Pprof__##type)                         \
	{                                                              \
		PROTOBUF_C_MESSAGE_INIT(descriptors.type), __VA_ARGS__ \
	}
// NOLINTEND(bugprone-macro-parentheses)

static const struct {
	const ProtobufCMessageDescriptor *Profile, *ValueType, *Sample, *Label, *Mapping, *Location,
		*Line, *Function;
} descriptors = {
	.Profile = &pprof__profile__descriptor,
	.ValueType = &pprof__value_type__descriptor,
	.Sample = &pprof__sample__descriptor,
	.Label = &pprof__label__descriptor,
	.Mapping = &pprof__mapping__descriptor,
	.Location = &pprof__location__descriptor,
	.Line = &pprof__line__descriptor,
	.Function = &pprof__function__descriptor,
};

constexpr size_t MAX_LABEL_COUNT = 4;
/* The repeated fields of Profile, with their field numbers in pprof.proto. */
enum profile_field {
	PROFILE_FIELD_SAMPLE = 2,
	PROFILE_FIELD_MAPPING = 3,
	PROFILE_FIELD_LOCATION = 4,
	PROFILE_FIELD_FUNCTION = 5,
	PROFILE_FIELD_END
};

struct pprof_writer {
	const struct export_request *request;
	const struct profile *profile;
	struct export_symbols symbols;
	struct string_table strings;
	/* The pprof function id of each (symbol, file) pair. */
	struct map functions;
	/*
	 * The pprof id of each location, followed by that of each root frame. 0 if not yet written.
	 */
	uint32_t *location_ids;
	uint32_t location_count;
	/* The location ids of the current sample, leaf first. */
	u64_vec stack;
	/*
	 * One buffer for each field, because similar items compress better when they are adjacent.
	 */
	byte_vec field_bytes[PROFILE_FIELD_END];
};

static void append_item(struct pprof_writer *writer, enum profile_field field,
			const ProtobufCMessage *item)
{
	constexpr int WIRE_TYPE_BITS = 3;
	size_t size = protobuf_c_message_get_packed_size(item);
	byte_vec *bytes = &writer->field_bytes[field];

	byte_vec_append_varint(bytes,
			       field << WIRE_TYPE_BITS | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
	byte_vec_append_varint(bytes, size);
	protobuf_c_message_pack(item, vec_extend(bytes, size));
}

static int64_t intern_string(struct pprof_writer *writer, const char *text)
{
	AUTO_FREE char *printable = string_make_printable(text);

	return string_table_intern(&writer->strings, printable);
}

static void append_mapping(struct pprof_writer *writer, uint32_t id)
{
	const struct profile_image *image = &writer->profile->images.items[id];
	uint64_t base = export_get_image_base(writer->profile, id);
	char build_id[BUILD_ID_TEXT_SIZE];
	MESSAGE(Mapping, mapping, .id = id, .memory_start = base,
		.memory_limit = base ? base + EXPORT_IMAGE_SIZE : UINT64_MAX,
		.filename = intern_string(writer, image->path),
		.build_id = intern_string(writer, build_id_format(&image->build_id, build_id)),
		.has_functions = true, .has_filenames = true, .has_line_numbers = true,
		.has_inline_frames = true);

	append_item(writer, PROFILE_FIELD_MAPPING, &mapping->base);
}

/* Appends the mappings. pprof treats the first one as the main program. */
static void append_mappings(struct pprof_writer *writer)
{
	uint32_t main_image = programs_find_main(writer->profile, writer->request->weights);

	if (main_image)
		append_mapping(writer, main_image);
	for (uint32_t id = 1; id < writer->profile->images.count; id++)
		if (id != main_image)
			append_mapping(writer, id);
}

static uint64_t intern_function(struct pprof_writer *writer, uint32_t symbol, uint32_t file)
{
	uint64_t key = bits_pack_u32_pair(symbol, file);

	if (!map_contains(&writer->functions, key)) {
		MESSAGE(Function, function, .id = writer->functions.count + 1,
			.name = intern_string(writer, writer->symbols.entries.items[symbol].name),
			.filename = intern_string(
				writer,
				string_table_get(&writer->profile->symbols->strings, file)));

		map_put(&writer->functions, key, function->id);
		append_item(writer, PROFILE_FIELD_FUNCTION, &function->base);
	}
	return map_get(&writer->functions, key);
}

static uint32_t append_location(struct pprof_writer *writer, uint32_t id)
{
	const struct location *source_location = &writer->profile->locations.items[id];
	size_t frame_count;
	const struct source_frame *frames =
		profile_symbols_get_frames(writer->profile->symbols, id, &frame_count);
	AUTO_FREE Pprof__Line *lines = xcalloc(frame_count, sizeof(*lines));
	AUTO_FREE Pprof__Line **line_pointers = xcalloc(frame_count, sizeof(*line_pointers));

	for (size_t i = 0; i < frame_count; i++) {
		MESSAGE(Line, line,
			.function_id = intern_function(
				writer,
				writer->symbols.symbol_by_function.items[frames[i].function],
				frames[i].file),
			.line = frames[i].line);

		lines[i] = *line;
		line_pointers[i] = &lines[i];
	}
	MESSAGE(Location, location, .id = ++writer->location_count,
		.mapping_id = source_location->image,
		.address = export_get_address(writer->profile, id), .n_line = frame_count,
		.line = line_pointers);
	append_item(writer, PROFILE_FIELD_LOCATION, &location->base);
	return location->id;
}

/*
 * Appends to the stack the synthetic frame `symbol`, which stands for `root` and has no address.
 */
static void push_synthetic_frame(struct pprof_writer *writer, uint32_t root, uint32_t symbol)
{
	uint32_t *id = &writer->location_ids[writer->profile->locations.count + root];

	if (!*id) {
		*id = ++writer->location_count;
		MESSAGE(Line, line, .function_id = intern_function(writer, symbol, 0));
		MESSAGE(Location, location, .id = *id, .n_line = 1, .line = &line);

		append_item(writer, PROFILE_FIELD_LOCATION, &location->base);
	}
	vec_push(&writer->stack, *id);
}

static void build_stack(struct pprof_writer *writer, uint32_t stack)
{
	const struct stack_node *nodes = writer->profile->nodes.items;

	writer->stack.count = 0;
	if (stack_is_root(stack))
		push_synthetic_frame(writer, STACK_TERMINATION_ROOT, SYMBOL_NO_FRAMES);
	for (; !stack_is_root(stack); stack = nodes[stack].parent) {
		uint32_t *id = &writer->location_ids[nodes[stack].location];

		if (!*id)
			*id = append_location(writer, nodes[stack].location);
		vec_push(&writer->stack, *id);
	}
	if (writer->symbols.symbol_by_root[stack] != NO_ID)
		push_synthetic_frame(writer, stack, writer->symbols.symbol_by_root[stack]);
}

struct label_set {
	Pprof__Label items[MAX_LABEL_COUNT], *pointers[MAX_LABEL_COUNT];
	size_t count;
};

static void add_label(struct pprof_writer *writer, struct label_set *labels, const char *key,
		      const char *text, uint32_t number)
{
	MESSAGE(Label, label, .key = intern_string(writer, key), .str = intern_string(writer, text),
		.num = number);

	labels->items[labels->count] = *label;
	labels->pointers[labels->count] = &labels->items[labels->count];
	labels->count++;
}

static void build_labels(struct pprof_writer *writer, size_t row, struct label_set *labels)
{
	const struct profile *profile = writer->profile;
	const struct profile_thread *thread = &profile->threads.items[profile->samples.thread[row]];
	const struct profile_event *event = &profile->events.items[profile->samples.event[row]];

	labels->count = 0;
	if (*thread->comm)
		add_label(writer, labels, "comm", thread->comm, 0);
	if (thread->pid != NO_ID && !writer->request->no_thread_ids)
		add_label(writer, labels, "pid", "", thread->pid);
	if (thread->tid != NO_ID && !writer->request->no_thread_ids)
		add_label(writer, labels, "tid", "", thread->tid);
	if (writer->request->weights->off_cpu_event_count)
		add_label(writer, labels, "state",
			  event->flags & PROFILE_EVENT_FLAG_OFF_CPU ? event->name : "running", 0);
}

/*
 * Returns the selected rows, sorted so that those with equal labels and stacks are adjacent. The
 * upper 32 bits of a key identify the labels, and the lower 32 the stack.
 */
static u64_pair_vec sort_rows(const struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct stack_weights *weights = writer->request->weights;
	AUTO(string_table_free) struct string_table comms = {};
	AUTO_VEC(u32_vec) group_by_thread = {};
	u64_pair_vec rows = {};

	vec_reserve(&group_by_thread, profile->threads.count);
	vec_foreach(thread, &profile->threads)
		vec_push(&group_by_thread, writer->request->no_thread_ids
						   ? string_table_intern(&comms, thread->comm)
						   : group_by_thread.count);
	for (size_t row = 0; row < profile->samples.row_count; row++) {
		uint32_t group = (weights->off_cpu_event_count + 1) *
					 group_by_thread.items[profile->samples.thread[row]] +
				 profile->samples.event[row] - weights->event;

		if (stack_weights_get_row_totals(weights, &profile->samples, row).sample_count)
			vec_push(&rows,
				 (struct u64_pair){
					 bits_pack_u32_pair(group, profile->samples.stack[row]),
					 row });
	}
	u64_pairs_sort(rows.items, rows.count);
	return rows;
}

static void append_samples(struct pprof_writer *writer)
{
	const struct sample_table *samples = &writer->profile->samples;
	AUTO_VEC(u64_pair_vec) rows = sort_rows(writer);
	struct label_set labels = {};
	struct sample_totals totals = {};

	vec_foreach(row, &rows) {
		if (row == rows.items || row[-1].key >> 32 != row->key >> 32)
			build_labels(writer, row->value, &labels);
		sample_totals_add(&totals, stack_weights_get_row_totals(writer->request->weights,
									samples, row->value));
		if (row != vec_get_last(&rows) && row[1].key == row->key)
			continue;
		build_stack(writer, samples->stack[row->value]);

		int64_t values[] = { totals.sample_count, totals.weight };
		MESSAGE(Sample, sample, .n_location_id = writer->stack.count,
			.location_id = writer->stack.items, .n_value = ARRAY_SIZE(values),
			.value = values, .n_label = labels.count, .label = labels.pointers);

		append_item(writer, PROFILE_FIELD_SAMPLE, &sample->base);
		totals = (struct sample_totals){};
	}
}

static const char *get_weight_type(const struct export_request *request)
{
	const struct profile_event *event = export_get_event(request);

	if (!(event->flags & PROFILE_EVENT_FLAG_TIME))
		return event->name;
	if (request->weights->off_cpu_event_count || (event->flags & PROFILE_EVENT_FLAG_OFF_CPU))
		return "wall";
	return "cpu";
}

/*
 * Appends the remaining fields of Profile. Call it last, because they include the string table.
 */
static void append_metadata(struct pprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct profile_event *event = export_get_event(writer->request);
	bool is_time = event->flags & PROFILE_EVENT_FLAG_TIME;

	AUTO_VEC(VEC(char *)) strings = {};
	MESSAGE(ValueType, count, .type = intern_string(writer, "samples"),
		.unit = intern_string(writer, "count"));
	MESSAGE(ValueType, weight, .type = intern_string(writer, get_weight_type(writer->request)),
		.unit = intern_string(writer, is_time ? "nanoseconds" : "count"));
	int64_t command = intern_string(writer, profile->header[HEADER_COMMAND]);

	if (weight->type == count->type)
		weight->type = intern_string(writer, "weight");
	for (uint32_t id = 0; id < string_table_get_count(&writer->strings); id++)
		vec_push(&strings, (char *)string_table_get(&writer->strings, id));

	Pprof__ValueType *types[] = { count, weight };
	MESSAGE(Profile, message, .n_sample_type = ARRAY_SIZE(types), .sample_type = types,
		.n_string_table = strings.count, .string_table = strings.items,
		.time_nanos = profile->start_realtime_ns,
		.duration_nanos = profile_get_duration_ns(profile), .period_type = weight,
		.period = event->period, .n_comment = command ? 1 : 0, .comment = &command);
	pprof__profile__pack(message, vec_extend(&writer->field_bytes[PROFILE_FIELD_FUNCTION],
						 pprof__profile__get_packed_size(message)));
}

/* Compresses `message`, unless sonde's reader would reject the result for expanding too much. */
static struct error *write_message(const struct profile *profile, const byte_vec *message,
				   FILE *out)
{
	/* An upper bound for the structs that protobuf-c allocates for a byte of this writer. */
	constexpr uint64_t MAX_UNPACKED_RATIO = 24;

	if (message->count > PPROF_MAX_MESSAGE_BYTES)
		return error_create(
			"the pprof profile has %zu bytes, which exceeds the limit of 512 MiB",
			message->count);

	AUTO_VEC(byte_vec) file = deflate_compress(DEFLATE_GZIP, DEFLATE_LEVEL_DEFAULT,
						   message->items, message->count);
	/* Each sample and each stack node takes at least a byte of the message. */
	uint64_t item_count =
		MIN(message->count, profile->samples.row_count + profile->nodes.count);

	if (message->count > DECOMPRESS_ALLOWANCE_BYTES ||
	    MAX_UNPACKED_RATIO * message->count > pprof_get_max_unpacked_size(file.count) ||
	    item_count > expansion_get_max_item_count(file.count)) {
		vec_free(&file);
		file = deflate_compress(DEFLATE_GZIP, DEFLATE_LEVEL_STORED, message->items,
					message->count);
	}
	fwrite(file.items, 1, file.count, out);
	return nullptr;
}

struct error *export_write_pprof(const struct export_request *request, FILE *out)
{
	if (MAX(request->weights->total.weight, request->weights->total.sample_count) > INT64_MAX)
		return error_create("the total weight exceeds pprof's limit of 2^63 - 1");

	const struct profile *profile = request->profile;
	struct pprof_writer writer = { .request = request,
				       .profile = profile,
				       .symbols = export_symbols_create(profile),
				       .location_ids =
					       xcalloc(profile->locations.count + STACK_ROOT_COUNT,
						       sizeof(uint32_t)) };

	append_mappings(&writer);
	append_samples(&writer);
	append_metadata(&writer);

	AUTO_VEC(byte_vec) message = writer.field_bytes[PROFILE_FIELD_SAMPLE];

	for (enum profile_field field = PROFILE_FIELD_MAPPING; field < PROFILE_FIELD_END; field++) {
		vec_append(&message, writer.field_bytes[field].items,
			   writer.field_bytes[field].count);
		vec_free(&writer.field_bytes[field]);
	}

	export_symbols_free(&writer.symbols);
	string_table_free(&writer.strings);
	map_free(&writer.functions);
	free(writer.location_ids);
	vec_free(&writer.stack);

	return write_message(profile, &message, out);
}
