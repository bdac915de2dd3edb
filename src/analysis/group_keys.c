/* Computes and formats the value of each group key for a frame of a sample. */
#include "analysis/group_keys.h"

#include <inttypes.h>

#include "base/string.h"

static struct group_key_value make_number_value(uint64_t number)
{
	return (struct group_key_value){ .number = number, .has_number = true, .identity = number };
}

static struct group_key_value make_id_value(uint32_t id)
{
	return id == NO_ID ? (struct group_key_value){ .identity = id } : make_number_value(id);
}

static struct group_key_value make_text_value(const char *text, uint64_t identity)
{
	return (struct group_key_value){ .text = *text ? text : nullptr, .identity = identity };
}

static struct group_key_value make_image_value(const struct profile *profile, uint32_t image)
{
	const char *path = profile->images.items[image].path;

	return make_text_value(path, (uintptr_t)path);
}

static struct group_key_value get_sample_value(const struct group_source *source,
					       const struct group_member *member,
					       enum group_key key)
{
	const struct profile *profile = source->profile;
	const struct profile_thread *thread = &profile->threads.items[member->thread];

	switch (key) {
	case GROUP_KEY_EVENT:
		return make_text_value(profile->events.items[source->weights->event].name, 0);
	case GROUP_KEY_PROGRAM:
		return make_image_value(profile, source->program_by_thread[member->thread]);
	case GROUP_KEY_COMM:
		return make_text_value(thread->comm, (uintptr_t)thread->comm);
	case GROUP_KEY_PID:
		return make_id_value(thread->pid);
	case GROUP_KEY_TID:
		return make_id_value(thread->tid);
	default:
		return make_id_value(member->cpu);
	}
}

static struct group_key_value get_code_value(const struct profile *profile,
					     const struct group_member *member, enum group_key key)
{
	const struct function *containing_function =
		profile_symbols_get_containing_function(profile->symbols, member->location);
	const struct source_frame *frame = member->frame;
	struct group_key_value value = make_text_value(
		string_table_get(&profile->symbols->strings, frame->file), frame->file);

	if (key == GROUP_KEY_START)
		return make_number_value(containing_function->start + containing_function->bias);
	if (key == GROUP_KEY_ADDRESS)
		return make_number_value(profile->locations.items[member->location].offset +
					 containing_function->bias);
	if (key != GROUP_KEY_FILE && value.text)
		return (struct group_key_value){
			.text = value.text,
			.number = frame->line,
			.has_number = true,
			.identity = bits_pack_u32_pair(frame->file, frame->line),
		};
	return value;
}

struct group_key_value group_key_get_value(const struct group_source *source,
					   const struct group_member *member, enum group_key key)
{
	if (BIT(key) & SAMPLE_KEY_MASK)
		return get_sample_value(source, member, key);
	if (key != GROUP_KEY_IMAGE && key != GROUP_KEY_SYMBOL)
		return member->frame ? get_code_value(source->profile, member, key)
				     : (struct group_key_value){};

	uint32_t id = group_member_get_symbol(source, member);
	const struct display_symbol *symbol = &source->symbols->entries.items[id];

	return key == GROUP_KEY_IMAGE ? make_image_value(source->profile, symbol->image)
				      : make_text_value(symbol->name, id);
}

const char *group_key_get_name(enum group_key key)
{
	static const char *const names[GROUP_KEY_COUNT] = {
		[GROUP_KEY_EVENT] = "event",	 [GROUP_KEY_PROGRAM] = "program",
		[GROUP_KEY_COMM] = "comm",	 [GROUP_KEY_PID] = "pid",
		[GROUP_KEY_TID] = "tid",	 [GROUP_KEY_CPU] = "cpu",
		[GROUP_KEY_START] = "vma",	 [GROUP_KEY_SOURCE] = "source",
		[GROUP_KEY_ADDRESS] = "address", [GROUP_KEY_FILE] = "srcfile",
		[GROUP_KEY_LINE] = "srcline",	 [GROUP_KEY_IMAGE] = "image",
		[GROUP_KEY_SYMBOL] = "symbol",
	};

	return names[key];
}

char *group_key_format_label(const struct group_source *source, const struct group_member *member,
			     enum group_key key, bool full_paths)
{
	struct group_key_value value = group_key_get_value(source, member, key);
	bool is_path = BIT(key) & (SOURCE_KEY_MASK | BIT(GROUP_KEY_IMAGE) | BIT(GROUP_KEY_PROGRAM));

	if (value.text && is_path && !full_paths)
		value.text = path_get_basename(value.text);
	if (!value.has_number)
		return xstrdup(value.text ?: "?");
	if (value.text)
		return xasprintf("%s:%" PRIu64, value.text, value.number);
	return xasprintf(BIT(key) & SAMPLE_KEY_MASK ? "%" PRIu64 : "0x%" PRIx64, value.number);
}
