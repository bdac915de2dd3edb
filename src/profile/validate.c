/* Checks every reference between the tables of a profile. */
#include "profile/validate.h"

#include <inttypes.h>

/* Identifies the table entry that is being checked, for error messages. */
struct table_entry {
	const char *table_name;
	size_t index;
};

static struct error *check_below(struct table_entry entry, const char *field_name, uint64_t value,
				 uint64_t limit)
{
	if (value < limit)
		return nullptr;
	return error_create("%s %zu: %s is %" PRIu64 ", expected less than %" PRIu64,
			    entry.table_name, entry.index, field_name, value, limit);
}

static struct error *check_stack(struct table_entry entry, const char *field_name,
				 const struct profile *profile, uint32_t stack)
{
	return check_below(entry, field_name, stack,
			   stack_is_root(stack) ? STACK_TERMINATION_COUNT : profile->nodes.count);
}

static struct error *validate_images(const struct profile *profile)
{
	for (size_t id = 0; id < profile->images.count; id++) {
		struct table_entry entry = { "image", id };

		TRY(check_below(entry, "kind", profile->images.items[id].kind, IMAGE_KIND_COUNT));
	}
	for (size_t index = 0; index < profile->code_snapshots.count; index++) {
		struct table_entry entry = { "code snapshot", index };

		TRY(check_below(entry, "image", profile->code_snapshots.items[index].image,
				profile->images.count));
	}
	return nullptr;
}

static struct error *validate_symbols(const struct profile *profile)
{
	const struct profile_symbols *symbols = profile->symbols;
	size_t string_count = string_table_get_count(&symbols->strings);

	for (size_t id = 0; id < symbols->functions.count; id++) {
		const struct function *function = &symbols->functions.items[id];
		struct table_entry entry = { "function", id };

		TRY(check_below(entry, "name", function->name, string_count));
		TRY(check_below(entry, "image", function->image, profile->images.count));
		TRY(check_below(entry, "status", function->status, SYMBOL_STATUS_COUNT));
	}
	for (size_t index = 0; index < symbols->frames.count; index++) {
		const struct source_frame *frame = &symbols->frames.items[index];
		struct table_entry entry = { "source frame", index };

		TRY(check_below(entry, "function", frame->function, symbols->functions.count));
		TRY(check_below(entry, "file", frame->file, string_count));
	}
	return nullptr;
}

static struct error *validate_locations(const struct profile *profile)
{
	const struct profile_symbols *symbols = profile->symbols;

	if (symbols->spans.count != profile->locations.count)
		return error_create("%zu locations are symbolized, expected %zu",
				    symbols->spans.count, profile->locations.count);
	for (size_t id = 0; id < profile->locations.count; id++) {
		const struct location *location = &profile->locations.items[id];
		struct frame_span span = symbols->spans.items[id];
		struct table_entry entry = { "location", id };

		TRY(check_below(entry, "image", location->image, profile->images.count));
		TRY(check_below(entry, "kind", location->kind, LOCATION_KIND_COUNT));
		if (!span.count)
			return error_create("location %zu: has no source frame", id);
		TRY(check_below(entry, "last frame", (uint64_t)span.first_index + span.count - 1,
				symbols->frames.count));
	}
	return nullptr;
}

static struct error *validate_nodes(const struct profile *profile)
{
	for (size_t id = STACK_ROOT_COUNT; id < profile->nodes.count; id++) {
		struct stack_node node = profile->nodes.items[id];
		struct table_entry entry = { "node", id };

		TRY(check_below(entry, "parent", node.parent, id));
		TRY(check_stack(entry, "parent", profile, node.parent));
		TRY(check_below(entry, "location", node.location, profile->locations.count));
	}
	return nullptr;
}

static struct error *validate_samples(const struct profile *profile)
{
	for (size_t row_index = 0; row_index < profile->samples.row_count; row_index++) {
		struct sample_row row = sample_table_get_row(&profile->samples, row_index);
		struct table_entry entry = { "sample", row_index };

		TRY(check_stack(entry, "stack", profile, row.stack));
		TRY(check_below(entry, "thread", row.thread, profile->threads.count));
		TRY(check_below(entry, "event", row.event, profile->events.count));
	}
	return nullptr;
}

struct error *profile_validate(const struct profile *profile)
{
	TRY(validate_images(profile));
	TRY(validate_symbols(profile));
	TRY(validate_locations(profile));
	TRY(validate_nodes(profile));
	return validate_samples(profile);
}
