/* A minimal Go pclntab, in the layouts of Go 1.18 and Go 1.20. */
#pragma once

#include "image/gopclntab.h"

constexpr uint32_t TEXT_ADDRESS = 0x1000;
constexpr uint32_t NAMES_OFFSET = 40;
constexpr uint32_t UNITS_OFFSET = 60;
constexpr uint32_t FILES_OFFSET = 64;
constexpr uint32_t PC_TABLES_OFFSET = 72;
constexpr uint32_t FUNCTIONS_OFFSET = 96;
constexpr uint32_t TABLE_SIZE = 200;

struct encoded_table {
	uint8_t bytes[TABLE_SIZE];
	uint32_t inline_tree[5];
};

/* Encodes one 16-byte function, with a frame from offset 4 and an inlined call from offset 8. */
static inline struct encoded_table encode_table(bool is_since_1_20)
{
	const uint32_t header[] = { 0xfffffff0 + is_since_1_20,
				    0,
				    1,
				    1,
				    0,
				    NAMES_OFFSET,
				    UNITS_OFFSET,
				    FILES_OFFSET,
				    PC_TABLES_OFFSET,
				    FUNCTIONS_OFFSET };
	const uint8_t pc_tables[] = {
		0, 2, 4, 48, 12, 0, 2, 16, 0, 22, 8, 20, 8, 0, 0, 8, 2, 8, 0
	};
	const uint32_t function[] = { 0, 12, 16, 0, 0, 0, 0, 1, 6, 9, 3, 0 };
	const uint32_t pcdata_offsets[] = { 0, 0, 14 };
	size_t flags_word_offset = FUNCTIONS_OFFSET + sizeof(function) + (is_since_1_20 ? 4 : 0);
	struct encoded_table table = {};

	memcpy(table.bytes, header, sizeof(header));
	table.bytes[6] = 1;
	table.bytes[7] = 4;
	memcpy(table.bytes + NAMES_OFFSET, "main.f\0main.g", 14);
	memcpy(table.bytes + FILES_OFFSET, "a.go", 5);
	memcpy(table.bytes + PC_TABLES_OFFSET, pc_tables, sizeof(pc_tables));
	memcpy(table.bytes + FUNCTIONS_OFFSET, function, sizeof(function));
	table.bytes[flags_word_offset + 3] = 4;
	memcpy(table.bytes + flags_word_offset + 4, pcdata_offsets, sizeof(pcdata_offsets));
	table.inline_tree[is_since_1_20 ? 1 : 3] = 7;
	return table;
}

static inline struct gopclntab parse_table(const void *bytes, size_t size,
					   const struct encoded_table *encoded)
{
	return gopclntab_parse(
		cursor_create(bytes, size, false), TEXT_ADDRESS,
		cursor_create(encoded->inline_tree, sizeof(encoded->inline_tree), false));
}
