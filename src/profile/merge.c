/* Merges one profile into another by translating the ids of each table. */
#include "profile/merge.h"

struct merger {
	struct profile *destination;
	const struct profile *source;
	/* Each of these maps an id in `source` to the id in `destination`. */
	u32_vec event_ids, image_ids, thread_ids, function_ids, location_ids, node_ids;
	u32_vec string_ids; /* 0 until the string is merged */
	/* Converts a timestamp of `source` to the clock of `destination`. */
	uint64_t clock_offset_ns;
};

static void merge_header_fields(struct profile *destination, const struct profile *source)
{
	bool is_first_source = !destination->events.count;

	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++) {
		const char *value = profile_intern_string(destination, source->header[field]);

		/* The first architecture is kept, because it is more useful than none. */
		if (is_first_source)
			destination->header[field] = value;
		else if (field != HEADER_ARCH && value != destination->header[field])
			destination->header[field] = "(several)";
	}
}

static void merge_time_range(struct merger *merger)
{
	struct profile *destination = merger->destination;
	const struct profile *source = merger->source;
	uint64_t start_ns = source->start_realtime_ns ?: destination->start_timestamp_ns;

	merger->clock_offset_ns = start_ns - source->start_timestamp_ns;
	if (!destination->start_timestamp_ns || start_ns < destination->start_timestamp_ns)
		destination->start_timestamp_ns = start_ns;
	destination->start_realtime_ns = destination->start_timestamp_ns;
	destination->end_timestamp_ns = MAX(destination->end_timestamp_ns,
					    source->end_timestamp_ns + merger->clock_offset_ns);
}

static void merge_stats(struct merger *merger)
{
	for (size_t stat = 0; stat < RECORDING_STAT_COUNT; stat++)
		merger->destination->stats[stat] += merger->source->stats[stat];
	vec_foreach(loss, &merger->source->losses)
		vec_push(&merger->destination->losses,
			 (struct loss_interval){ loss->start_ns + merger->clock_offset_ns,
						 loss->end_ns + merger->clock_offset_ns });
}

/* On-CPU clock events that differ only in their modifiers, such as ":u", count as one event. */
static bool is_same_event(const struct profile_event *left, const struct profile_event *right)
{
	constexpr uint32_t KIND_MASK = PROFILE_EVENT_FLAG_TIME | PROFILE_EVENT_FLAG_OFF_CPU;
	uint32_t kind = left->flags & KIND_MASK;
	size_t base_length = strcspn(left->name, ":");

	if (kind != (right->flags & KIND_MASK))
		return false;
	if (kind != PROFILE_EVENT_FLAG_TIME)
		return strcmp(left->name, right->name) == 0;
	return base_length == strcspn(right->name, ":") &&
	       strncmp(left->name, right->name, base_length) == 0;
}

static uint32_t merge_event(struct profile *destination, const struct profile_event *event)
{
	vec_foreach(existing, &destination->events) {
		if (!is_same_event(existing, event))
			continue;
		if (existing->period != event->period)
			existing->period = 0;
		existing->flags |= event->flags;
		return existing - destination->events.items;
	}
	return profile_add_event(destination, *event);
}

static uint32_t merge_image(struct profile *destination, struct profile_image image)
{
	/* The path of a perf map contains a pid, which has no meaning across recordings. */
	const char *path = image.kind == IMAGE_JIT ? "[JIT]" : image.path;

	image.path = profile_intern_string(destination, path);
	vec_foreach(existing, &destination->images) {
		if (existing->path == image.path && existing->kind == image.kind &&
		    memcmp(&existing->build_id, &image.build_id, sizeof(image.build_id)) == 0 &&
		    content_id_equals(&existing->content_id, &image.content_id))
			return existing - destination->images.items;
	}
	return profile_add_image(destination, image);
}

static uint32_t merge_string(struct merger *merger, uint32_t source_id)
{
	vec_grow_zeroed(&merger->string_ids, (size_t)source_id + 1);

	uint32_t *id = &merger->string_ids.items[source_id];
	struct sized_string string =
		string_table_get_entry(&merger->source->symbols->strings, source_id);

	if (!*id)
		*id = string_table_intern_bytes(&merger->destination->symbols->strings, string.text,
						string.length);
	return *id;
}

static uint32_t merge_function(struct merger *merger, struct function function)
{
	function.name = merge_string(merger, function.name);
	function.image = merger->image_ids.items[function.image];
	return profile_symbols_intern_function(merger->destination->symbols, &function);
}

static bool has_same_frames(const struct profile_symbols *symbols, uint32_t location,
			    const struct source_frame *frames, size_t frame_count)
{
	size_t existing_count;
	const struct source_frame *existing_frames =
		profile_symbols_get_frames(symbols, location, &existing_count);

	return frame_count == existing_count &&
	       memcmp(existing_frames, frames, frame_count * sizeof(*frames)) == 0;
}

/*
 * One address can have different symbols in two profiles: in JIT code, or in the kernels of
 * different boots. Each of them then gets its own location.
 */
static uint32_t merge_location(struct merger *merger, uint32_t source_id)
{
	struct profile *destination = merger->destination;
	struct location location = merger->source->locations.items[source_id];
	size_t frame_count;
	const struct source_frame *source_frames =
		profile_symbols_get_frames(merger->source->symbols, source_id, &frame_count);
	AUTO_FREE struct source_frame *frames =
		xreallocarray(nullptr, frame_count, sizeof(*frames));

	for (size_t index = 0; index < frame_count; index++)
		frames[index] = (struct source_frame){
			.function = merger->function_ids.items[source_frames[index].function],
			.file = merge_string(merger, source_frames[index].file),
			.line = source_frames[index].line,
		};
	location.image = merger->image_ids.items[location.image];

	uint32_t id = profile_intern_location(destination, location);
	if (id < destination->symbols->spans.count) {
		if (has_same_frames(destination->symbols, id, frames, frame_count))
			return id;
		id = destination->locations.count;
		vec_push(&destination->locations, location);
	}
	profile_symbols_set_frames(destination->symbols, id, frames, frame_count);
	return id;
}

static uint32_t merge_node(struct merger *merger, uint32_t source_id)
{
	struct stack_node node = merger->source->nodes.items[source_id];

	if (stack_is_root(source_id))
		return source_id;
	return profile_intern_node(merger->destination, merger->node_ids.items[node.parent],
				   merger->location_ids.items[node.location]);
}

static void merge_code_snapshot(struct merger *merger, struct code_snapshot snapshot)
{
	code_snapshot_vec *snapshots = &merger->destination->code_snapshots;
	struct function function = {
		.start = snapshot.start,
		.size = snapshot.size,
		.image = merger->image_ids.items[snapshot.image],
	};

	if (snapshots->count >= MAX_CODE_SNAPSHOT_COUNT ||
	    code_snapshots_find(snapshots, &function))
		return;
	snapshot.image = function.image;
	snapshot.bytes = xmemdup(snapshot.bytes, snapshot.size);
	vec_push(snapshots, snapshot);
}

static void merge_samples(struct merger *merger)
{
	const struct sample_table *samples = &merger->source->samples;

	for (size_t row_index = 0; row_index < samples->row_count; row_index++) {
		struct sample_row row = sample_table_get_row(samples, row_index);

		row.timestamp_ns += merger->clock_offset_ns;
		row.stack = merger->node_ids.items[row.stack];
		row.thread = merger->thread_ids.items[row.thread];
		row.event = merger->event_ids.items[row.event];
		sample_table_append(&merger->destination->samples, &row,
				    sample_table_get_sample_count(samples, row_index));
	}
}

static void free_merger(struct merger *merger)
{
	vec_free(&merger->string_ids);
	vec_free(&merger->event_ids);
	vec_free(&merger->image_ids);
	vec_free(&merger->thread_ids);
	vec_free(&merger->function_ids);
	vec_free(&merger->location_ids);
	vec_free(&merger->node_ids);
}

void profile_merge(struct profile *destination, const struct profile *source)
{
	AUTO(free_merger) struct merger merger = { .destination = destination, .source = source };

	merge_header_fields(destination, source);
	merge_time_range(&merger);
	merge_stats(&merger);
	vec_foreach(event, &source->events)
		vec_push(&merger.event_ids, merge_event(destination, event));
	vec_foreach(image, &source->images)
		vec_push(&merger.image_ids, merge_image(destination, *image));
	vec_foreach(thread, &source->threads)
		vec_push(&merger.thread_ids, profile_intern_thread(destination, *thread));
	vec_foreach(function, &source->symbols->functions)
		vec_push(&merger.function_ids, merge_function(&merger, *function));
	for (uint32_t id = 0; id < source->locations.count; id++)
		vec_push(&merger.location_ids, merge_location(&merger, id));
	for (uint32_t id = 0; id < source->nodes.count; id++)
		vec_push(&merger.node_ids, merge_node(&merger, id));
	vec_foreach(snapshot, &source->code_snapshots)
		merge_code_snapshot(&merger, *snapshot);
	merge_samples(&merger);
}
