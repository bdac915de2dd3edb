/* Maps the names of sort and merge keys to grouping keys. */
#include "cmd/sort_keys.h"

#include "analysis/name_list.h"
#include "base/bits.h"

constexpr uint64_t ORDERING_KEY_MASK =
	BIT(GROUP_KEY_WEIGHT) | BIT(GROUP_KEY_START) | BIT(GROUP_KEY_SOURCE);

/* An entry of a name table. Each table ends in a zeroed row. */
struct key_name {
	const char *name;
	uint64_t key_mask;
};

static const struct key_name sort_key_names[] = {
	{ "comm", BIT(GROUP_KEY_COMM) },
	{ "pid", BIT(GROUP_KEY_PID) },
	{ "tid", BIT(GROUP_KEY_TID) },
	{ "cpu", BIT(GROUP_KEY_CPU) },
	{ "dso", BIT(GROUP_KEY_IMAGE) },
	{ "image", BIT(GROUP_KEY_IMAGE) },
	{ "symbol", BIT(GROUP_KEY_SYMBOL) },
	{ "sym", BIT(GROUP_KEY_SYMBOL) },
	{ "srcline", BIT(GROUP_KEY_LINE) },
	{ "srcfile", BIT(GROUP_KEY_FILE) },
	{ "address", BIT(GROUP_KEY_ADDRESS) },
	{ "event", BIT(GROUP_KEY_EVENT) },
	{ "sample", BIT(GROUP_KEY_WEIGHT) },
	{ "app-name", BIT(GROUP_KEY_PROGRAM) },
	{ "debug", BIT(GROUP_KEY_SOURCE) },
	{ "vma", BIT(GROUP_KEY_START) },
	{},
};

static const struct key_name merge_key_names[] = {
	{ "lib", BIT(GROUP_KEY_PROGRAM) },
	{ "cpu", BIT(GROUP_KEY_CPU) },
	{ "tid", BIT(GROUP_KEY_TID) },
	{ "tgid", BIT(GROUP_KEY_PID) | BIT(GROUP_KEY_TID) },
	{ "unitmask", BIT(GROUP_KEY_EVENT) },
	{ "all", SAMPLE_KEY_MASK },
	{},
};

/* Returns the key mask for `name`, or 0 if `table` has no such name. */
static uint64_t find_key_mask(const struct key_name *table, const char *name)
{
	while (table->name && strcmp(table->name, name) != 0)
		table++;
	return table->key_mask;
}

struct error *sort_keys_parse(struct grouping *grouping, const char *list, bool by_function)
{
	AUTO_STRING_VEC string_vec names = {};
	uint64_t key_mask = 0;

	name_list_add(&names, list);
	vec_foreach(name, &names) {
		uint64_t key_bit = find_key_mask(sort_key_names, *name);

		if (!key_bit)
			return error_create("--sort takes " SORT_KEY_NAMES ", not '%s'", *name);
		if (!(key_mask & key_bit))
			grouping->order[grouping->order_count++] =
				bits_count_trailing_zeros(key_bit);
		key_mask |= key_bit;
	}
	if (!key_mask || (key_mask & ORDERING_KEY_MASK))
		by_function = true;
	if (!by_function)
		grouping->order_count = 0;
	grouping->key_mask |= key_mask & ~BIT(GROUP_KEY_WEIGHT);
	if (by_function || grouping->key_mask & (ORDERING_KEY_MASK | BIT(GROUP_KEY_SYMBOL) |
						 BIT(GROUP_KEY_ADDRESS)))
		grouping->key_mask |= FUNCTION_KEY_MASK;
	return nullptr;
}

struct error *sort_keys_merge(struct grouping *grouping, const char *list)
{
	AUTO_STRING_VEC string_vec names = {};
	uint64_t merged_mask = 0;
	size_t remaining_count = 0;

	name_list_add(&names, list);
	vec_foreach(name, &names) {
		uint64_t key_mask = find_key_mask(merge_key_names, *name);

		if (!key_mask)
			return error_create(
				"--merge takes lib, cpu, tid, tgid, unitmask, all, not '%s'",
				*name);
		merged_mask |= key_mask;
	}
	grouping->key_mask = (grouping->key_mask & ~merged_mask) ?: FUNCTION_KEY_MASK;
	for (size_t i = 0; i < grouping->order_count; i++) {
		if (!(merged_mask & BIT(grouping->order[i])))
			grouping->order[remaining_count++] = grouping->order[i];
	}
	grouping->order_count = remaining_count;
	return nullptr;
}
