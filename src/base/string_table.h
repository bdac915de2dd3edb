/* Interned strings: equal strings have the same id, and id 0 is "". A zeroed table is empty. */
#pragma once

#include "base/arena.h"
#include "base/intern_index.h"

struct sized_string {
	const char *text; /* NUL-terminated, and valid until the table is freed */
	size_t length;
};

struct string_table {
	VEC(struct sized_string) entries; /* indexed by id - 1 */
	struct intern_index index;
	struct arena arena;
};

uint32_t string_table_intern_bytes(struct string_table *table, const char *text, size_t length);
void string_table_free(struct string_table *table);

static inline uint32_t string_table_intern(struct string_table *table, const char *text)
{
	return string_table_intern_bytes(table, text, strlen(text));
}

static inline struct sized_string string_table_get_entry(const struct string_table *table,
							 uint32_t id)
{
	assert(id <= table->entries.count);
	return id ? table->entries.items[id - 1] : (struct sized_string){ "", 0 };
}

static inline const char *string_table_get(const struct string_table *table, uint32_t id)
{
	return string_table_get_entry(table, id).text;
}

/* Returns the number of ids, including id 0. */
static inline size_t string_table_get_count(const struct string_table *table)
{
	return table->entries.count + 1;
}
