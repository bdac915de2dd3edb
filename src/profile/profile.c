/* Creates profiles and interns the items of their tables. */
#include "profile/profile.h"

static_assert(STACK_TERMINATION_COUNT <= STACK_ROOT_COUNT, "each termination needs a root node");

struct profile *profile_create(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->symbols = xcalloc(1, sizeof(*profile->symbols));
	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++)
		profile->header[field] = "";
	for (size_t root = 0; root < STACK_ROOT_COUNT; root++)
		vec_push(&profile->nodes, (struct stack_node){ NO_ID, NO_ID });
	profile_add_image(profile, (struct profile_image){ .path = "[unknown]" });
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
	sample_table_free(&profile->samples);
	vec_free(&profile->losses);
	vec_free(&profile->events);
	vec_free(&profile->images);
	vec_free(&profile->threads);
	vec_free(&profile->locations);
	vec_free(&profile->nodes);
	vec_free(&profile->stack_updates);
	code_snapshots_free(&profile->code_snapshots);
	profile_symbols_free(profile->symbols);
	free(profile->symbols);
	string_table_free(&profile->strings);
	intern_index_free(&profile->thread_index);
	intern_index_free(&profile->location_index);
	intern_index_free(&profile->node_index);
	free(profile);
}

struct profile *profile_rotate(struct profile *profile)
{
	struct profile *previous = profile_create();
	struct profile empty = *previous;
	struct profile_symbols *symbols = profile->symbols;

	*previous = *profile;
	previous->symbols = empty.symbols;
	*profile = empty;
	profile->symbols = symbols;
	for (size_t field = 0; field < HEADER_FIELD_COUNT; field++)
		profile->header[field] = profile_intern_string(profile, previous->header[field]);
	vec_foreach(event, &previous->events)
		profile_add_event(profile, *event);
	profile->start_timestamp_ns = previous->end_timestamp_ns;
	profile->end_timestamp_ns = previous->end_timestamp_ns;
	return previous;
}

const char *profile_intern_string(struct profile *profile, const char *string)
{
	return string_table_get(&profile->strings, string_table_intern(&profile->strings, string));
}

uint32_t profile_add_event(struct profile *profile, struct profile_event event)
{
	event.name = profile_intern_string(profile, event.name);
	vec_push(&profile->events, event);
	return profile->events.count - 1;
}

uint32_t profile_add_image(struct profile *profile, struct profile_image image)
{
	image.path = profile_intern_string(profile, image.path);
	vec_push(&profile->images, image);
	return profile->images.count - 1;
}

static bool is_same_thread(const void *owner, uint32_t id, const void *key)
{
	const struct profile *profile = owner;
	const struct profile_thread *left = &profile->threads.items[id];
	const struct profile_thread *right = key;

	return left->tid == right->tid && left->pid == right->pid &&
	       strcmp(left->comm, right->comm) == 0;
}

uint32_t profile_intern_thread(struct profile *profile, struct profile_thread thread)
{
	uint32_t comm_id = string_table_intern(&profile->strings, thread.comm);
	uint64_t hash = hash_from_pair(comm_id, thread.tid);

	thread.comm = string_table_get(&profile->strings, comm_id);
	uint32_t id = intern_index_find_or_insert(&profile->thread_index, hash, is_same_thread,
						  profile, &thread, profile->threads.count);
	if (id == profile->threads.count)
		vec_push(&profile->threads, thread);
	return id;
}

static bool is_same_location(const void *owner, uint32_t id, const void *key)
{
	const struct profile *profile = owner;
	const struct location *left = &profile->locations.items[id];
	const struct location *right = key;

	return left->offset == right->offset && left->image == right->image &&
	       left->kind == right->kind;
}

uint32_t profile_intern_location(struct profile *profile, struct location location)
{
	uint64_t hash =
		hash_from_pair(bits_pack_u32_pair(location.kind, location.image), location.offset);
	uint32_t id = intern_index_find_or_insert(&profile->location_index, hash, is_same_location,
						  profile, &location, profile->locations.count);

	if (id == profile->locations.count)
		vec_push(&profile->locations, location);
	return id;
}

static bool is_same_node(const void *owner, uint32_t id, const void *key)
{
	const struct profile *profile = owner;
	const struct stack_node *left = &profile->nodes.items[id];
	const struct stack_node *right = key;

	return left->parent == right->parent && left->location == right->location;
}

uint32_t profile_intern_node(struct profile *profile, uint32_t parent, uint32_t location)
{
	struct stack_node node = { parent, location };

	/*
	 * Most nodes directly follow their parent in the table. They are found there and never
	 * enter the hash index, which saves its cache misses.
	 */
	if (parent + 1 == profile->nodes.count)
		vec_push(&profile->nodes, node);
	if (is_same_node(profile, parent + 1, &node))
		return parent + 1;

	uint64_t hash = hash_from_u64(bits_pack_u32_pair(parent, location));
	uint32_t id = intern_index_find_or_insert(&profile->node_index, hash, is_same_node, profile,
						  &node, profile->nodes.count);

	if (id == profile->nodes.count)
		vec_push(&profile->nodes, node);
	return id;
}

uint64_t profile_add_sample(struct profile *profile, const struct sample_row *row)
{
	uint64_t sample_index = profile->written_sample_count + profile->samples.row_count;

	sample_table_append(&profile->samples, row, 1);
	return sample_index;
}

void profile_add_aggregated_sample(struct profile *profile, const struct sample_row *row,
				   uint64_t sample_count)
{
	sample_table_append(&profile->samples, row, sample_count);
}

void profile_update_sample_stack(struct profile *profile, uint64_t sample_index,
				 const struct sample_row *previous_row, uint32_t stack)
{
	if (sample_index >= profile->written_sample_count) {
		profile->samples.stack[sample_index - profile->written_sample_count] = stack;
		return;
	}

	struct stack_update update = {
		.sample_index = sample_index,
		.stack = stack,
		.previous_row = *previous_row,
	};
	vec_push(&profile->stack_updates, update);
}

void profile_drop_samples(struct profile *profile, size_t row_count)
{
	sample_table_remove_prefix(&profile->samples, row_count);
	profile->written_sample_count += row_count;
}

void profile_sort_samples(struct profile *profile)
{
	sample_table_sort(&profile->samples);
}

static bool is_on_cpu_clock(const struct profile_event *event)
{
	return (event->flags & PROFILE_EVENT_FLAG_TIME) &&
	       !(event->flags & PROFILE_EVENT_FLAG_OFF_CPU);
}

uint32_t profile_count_off_cpu_events(const struct profile *profile, uint32_t event_index)
{
	const struct profile_event *events = profile->events.items;
	uint32_t last_index = event_index;

	if (event_index >= profile->events.count || !is_on_cpu_clock(&events[event_index]))
		return 0;
	while (last_index + 1 < profile->events.count &&
	       (events[last_index + 1].flags & PROFILE_EVENT_FLAG_OFF_CPU))
		last_index++;
	return last_index - event_index;
}

char *profile_format_thread_label(const struct profile_thread *thread)
{
	const char *comm = *thread->comm ? thread->comm : "thread";

	return thread->tid == NO_ID ? xstrdup(comm) : xasprintf("%s %u", comm, thread->tid);
}
