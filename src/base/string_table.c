/* Implements string interning. */
#include "base/string_table.h"

static bool is_string_equal(const void *table, uint32_t id, const void *key)
{
	const struct sized_string *string = key;
	struct sized_string entry = string_table_get_entry(table, id);

	return entry.length == string->length && !memcmp(entry.text, string->text, entry.length);
}

uint32_t string_table_intern_bytes(struct string_table *table, const char *text, size_t length)
{
	if (!length)
		return 0;

	struct sized_string string = { .text = text, .length = length };
	uint32_t new_id = string_table_get_count(table);
	uint32_t id = intern_index_find_or_insert(&table->index, hash_from_bytes(text, length),
						  is_string_equal, table, &string, new_id);
	if (id == new_id) {
		string.text = arena_strndup(&table->arena, text, length);
		vec_push(&table->entries, string);
	}
	return id;
}

void string_table_free(struct string_table *table)
{
	vec_free(&table->entries);
	intern_index_free(&table->index);
	arena_free(&table->arena);
}
