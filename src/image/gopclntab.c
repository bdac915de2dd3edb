/* Parses Go's pclntab, and derives unwind rules from its stack pointer deltas. */
#include "image/gopclntab.h"

#include "image/elf_file.h"

constexpr uint32_t MAGIC_1_18 = 0xfffffff0;
constexpr uint32_t MAGIC_1_20 = 0xfffffff1;

/* The indexes of the words that follow the first 8 bytes of the runtime's `pcHeader`. */
enum header_word {
	HEADER_FUNCTION_COUNT = 0,
	HEADER_NAMES_OFFSET = 3,
	HEADER_COMPILATION_UNITS_OFFSET = 4,
	HEADER_FILES_OFFSET = 5,
	HEADER_PC_TABLES_OFFSET = 6,
	HEADER_FUNCTIONS_OFFSET = 7,
};

/* The indexes of words in the runtime's `moduledata`. */
enum module_word {
	MODULE_NAMES = 1,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA_1_18 = 38,
	MODULE_FUNCTION_DATA_1_20 = 40,
};

/* The maximum distance from the start of the table to its function names. */
constexpr uint64_t MAX_HEADER_SIZE = 256;
/* An entry holds the 32-bit offsets of a function's code and of its `_func`. */
constexpr uint64_t FUNCTION_ENTRY_SIZE = 8;
constexpr uint8_t FUNC_FLAG_SP_WRITE = 2;
constexpr uint32_t PCDATA_INLINE_TREE_INDEX = 2;
constexpr uint32_t FUNCDATA_INLINE_TREE = 3;

/* Returns a cursor for the bytes of `cursor` from `offset` to the end. */
static struct cursor slice_from(struct cursor cursor, uint64_t offset)
{
	cursor_seek(&cursor, offset);
	return cursor_read_slice(&cursor, cursor_get_remaining(&cursor));
}

static uint32_t read_u32_at(struct cursor cursor, uint64_t offset)
{
	cursor_seek(&cursor, offset);
	return cursor_read_u32(&cursor);
}

static uint64_t read_word_at(struct cursor cursor, size_t word_size, uint64_t word_index)
{
	cursor_seek(&cursor, word_index * word_size);
	return word_size == sizeof(uint64_t) ? cursor_read_u64(&cursor) : cursor_read_u32(&cursor);
}

static const char *read_string_at(struct cursor cursor, uint64_t offset)
{
	cursor_seek(&cursor, offset);
	return cursor_read_string(&cursor);
}

struct gopclntab gopclntab_parse(struct cursor bytes, uint64_t text_address,
				 struct cursor function_data)
{
	uint32_t magic = cursor_read_u32(&bytes);
	uint16_t padding = cursor_read_u16(&bytes);
	uint8_t pc_quantum = cursor_read_u8(&bytes);
	uint8_t word_size = cursor_read_u8(&bytes);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding || !pc_quantum ||
	    (word_size != 4 && word_size != 8))
		return (struct gopclntab){};

	struct cursor header = slice_from(bytes, bytes.offset);
	struct gopclntab table = {
		.function_count = read_word_at(header, word_size, HEADER_FUNCTION_COUNT),
		.names = slice_from(bytes, read_word_at(header, word_size, HEADER_NAMES_OFFSET)),
		.compilation_units = slice_from(
			bytes, read_word_at(header, word_size, HEADER_COMPILATION_UNITS_OFFSET)),
		.files = slice_from(bytes, read_word_at(header, word_size, HEADER_FILES_OFFSET)),
		.pc_tables =
			slice_from(bytes, read_word_at(header, word_size, HEADER_PC_TABLES_OFFSET)),
		.functions =
			slice_from(bytes, read_word_at(header, word_size, HEADER_FUNCTIONS_OFFSET)),
		.function_data = function_data,
		.text_address = text_address,
		.pc_quantum = pc_quantum,
		.is_since_1_20 = magic == MAGIC_1_20,
	};

	if (table.function_count >= table.functions.size / FUNCTION_ENTRY_SIZE)
		return (struct gopclntab){};
	return table;
}

/* Returns the bytes of `file` from the link-time `address` to the end of its segment. */
static struct cursor slice_from_address(Elf *elf, struct cursor file, uint64_t address)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_LOAD && address - header.p_vaddr < header.p_filesz) {
			cursor_seek(&file, header.p_offset);
			return slice_from(cursor_read_slice(&file, header.p_filesz),
					  address - header.p_vaddr);
		}
	}
	return (struct cursor){};
}

/*
 * An external linker merges the table into another section, so the table is found as the runtime
 * finds it: `moduledata` starts with pointers to the table and to its function names.
 */
struct gopclntab gopclntab_parse_elf(Elf *elf)
{
	GElf_Shdr section;

	if (!elf_find_section(elf, ".go.module", &section) &&
	    !elf_find_section(elf, ".noptrdata", &section))
		return (struct gopclntab){};

	size_t word_size = gelf_fsize(elf, ELF_T_ADDR, 1, EV_CURRENT);
	bool is_big_endian = elf_getident(elf, nullptr)[EI_DATA] == ELFDATA2MSB;
	struct cursor file = { .needs_byte_swap = is_big_endian != HOST_IS_BIG_ENDIAN };

	file.data = (const uint8_t *)elf_rawfile(elf, &file.size);

	struct cursor words = slice_from(file, section.sh_offset);
	uint64_t word_count = MIN(section.sh_size, words.size) / word_size;

	for (uint64_t i = 0; i < word_count; i++) {
		uint64_t table_address = read_word_at(words, word_size, i);
		uint64_t header_size =
			read_word_at(words, word_size, i + MODULE_NAMES) - table_address;

		if (!header_size || header_size > MAX_HEADER_SIZE)
			continue;

		struct cursor bytes = slice_from_address(elf, file, table_address);
		enum module_word data_word = read_u32_at(bytes, 0) == MAGIC_1_20
						     ? MODULE_FUNCTION_DATA_1_20
						     : MODULE_FUNCTION_DATA_1_18;
		uint64_t text_address = read_word_at(words, word_size, i + MODULE_TEXT);
		uint64_t data_address = read_word_at(words, word_size, i + data_word);
		struct gopclntab table = gopclntab_parse(
			bytes, text_address, slice_from_address(elf, file, data_address));

		if (table.function_count)
			return table;
	}
	return (struct gopclntab){};
}

/* The entry after the last function holds the end address of that function. */
static uint64_t get_function_start(const struct gopclntab *table, uint64_t index)
{
	return table->text_address + read_u32_at(table->functions, index * FUNCTION_ENTRY_SIZE);
}

bool gopclntab_contains(const struct gopclntab *table, uint64_t address)
{
	return table->function_count && address >= get_function_start(table, 0) &&
	       address < get_function_start(table, table->function_count);
}

static bool read_function(const struct gopclntab *table, uint64_t index,
			  struct gopclntab_function *ret)
{
	uint32_t record_offset =
		read_u32_at(table->functions, index * FUNCTION_ENTRY_SIZE + sizeof(uint32_t));
	struct cursor cursor = slice_from(table->functions, record_offset);

	ret->start = get_function_start(table, index);
	ret->end = get_function_start(table, index + 1);
	cursor_read_u32(&cursor); /* entryOff */
	ret->name = read_string_at(table->names, cursor_read_u32(&cursor));
	cursor_read_u64(&cursor); /* args and deferreturn */
	ret->sp_table = cursor_read_u32(&cursor);
	ret->file_table = cursor_read_u32(&cursor);
	ret->line_table = cursor_read_u32(&cursor);

	uint64_t pcdata_count = cursor_read_u32(&cursor);

	ret->first_file_index = cursor_read_u32(&cursor);
	if (table->is_since_1_20)
		cursor_read_u32(&cursor); /* startLine */
	cursor_read_u8(&cursor);	  /* funcID */
	ret->flags = cursor_read_u8(&cursor);
	cursor_read_u8(&cursor); /* padding */

	uint64_t funcdata_count = cursor_read_u8(&cursor);
	/* The pcdata offsets follow the record, and the funcdata offsets follow those. */
	struct cursor offsets = slice_from(cursor, cursor.offset);
	bool has_inline_tree =
		pcdata_count > PCDATA_INLINE_TREE_INDEX && funcdata_count > FUNCDATA_INLINE_TREE;

	ret->inline_index_table =
		has_inline_tree ? read_word_at(offsets, sizeof(uint32_t), PCDATA_INLINE_TREE_INDEX)
				: 0;
	ret->inline_tree_offset =
		read_word_at(offsets, sizeof(uint32_t), pcdata_count + FUNCDATA_INLINE_TREE);
	return !cursor.has_failed && *ret->name;
}

bool gopclntab_find_function(const struct gopclntab *table, uint64_t address,
			     struct gopclntab_function *ret)
{
	uint64_t low = 0, high = table->function_count;

	if (!gopclntab_contains(table, address))
		return false;
	while (high - low > 1) {
		uint64_t middle = (low + high) / 2;

		if (get_function_start(table, middle) <= address)
			low = middle;
		else
			high = middle;
	}
	return read_function(table, low, ret);
}

/*
 * Returns the value at `code_offset` in the pc-value table at `table_offset`, or -1 if there is
 * none. A table is a sequence of varint pairs: a zigzag-encoded value delta and a pc delta.
 */
static int32_t find_pc_value(const struct gopclntab *table, uint32_t table_offset,
			     uint64_t code_offset)
{
	struct cursor cursor = slice_from(table->pc_tables, table_offset);
	uint32_t value = -1;
	uint64_t end_offset = 0;

	if (!table_offset)
		return -1;
	while (true) {
		uint32_t value_delta = cursor_read_varint(&cursor);
		uint64_t pc_delta = cursor_read_varint(&cursor);
		/* A value delta of 0 ends the table, except in the first pair. */
		bool is_terminator = !value_delta && (end_offset || !pc_delta);

		if (cursor.has_failed || is_terminator)
			return -1;
		value += (value_delta >> 1) ^ -(value_delta & 1);
		end_offset += pc_delta * table->pc_quantum;
		if (code_offset < end_offset)
			return (int32_t)value;
	}
}

bool gopclntab_find_inlined_call(const struct gopclntab *table,
				 const struct gopclntab_function *function, uint64_t offset,
				 struct gopclntab_inlined_call *ret)
{
	/* The layout of the runtime's `inlinedCall`. */
	size_t entry_size = table->is_since_1_20 ? 16 : 20;
	size_t name_field_offset = table->is_since_1_20 ? 4 : 12;
	int32_t index = find_pc_value(table, function->inline_index_table, offset);

	if (index < 0)
		return false;

	uint64_t entry_offset = function->inline_tree_offset + index * entry_size;
	struct cursor cursor = slice_from(table->function_data, entry_offset + name_field_offset);
	uint32_t name_offset = cursor_read_u32(&cursor);

	ret->call_site_offset = cursor_read_u32(&cursor);
	ret->callee_name = cursor.has_failed ? "" : read_string_at(table->names, name_offset);
	return true;
}

void gopclntab_find_source_line(const struct gopclntab *table,
				const struct gopclntab_function *function, uint64_t offset,
				const char **ret_file, uint32_t *ret_line)
{
	int32_t file_number = find_pc_value(table, function->file_table, offset);
	int32_t line = find_pc_value(table, function->line_table, offset);

	if (file_number < 0 || line < 0)
		return;

	uint64_t file_index = (uint64_t)function->first_file_index + file_number;
	uint64_t path_offset = read_word_at(table->compilation_units, sizeof(uint32_t), file_index);

	*ret_file = read_string_at(table->files, path_offset);
	*ret_line = line;
}

/* The TOPFRAME flag is not used: it is also set on the signal handler, which has a caller. */
static bool is_root_function(const char *name, bool is_return_address)
{
	/* mcall never returns to its goroutine, and restarts the scheduler's stack. */
	if (strcmp(name, "runtime.mcall") == 0)
		return is_return_address;
	return strcmp(name, "runtime.goexit") == 0 || strcmp(name, "runtime.mstart") == 0 ||
	       strcmp(name, "runtime.rt0_go") == 0;
}

struct unwind_rule gopclntab_get_rule(const struct gopclntab *table, const struct arch *arch,
				      uint64_t address, bool is_return_address)
{
	const struct unwind_rule stop_rule = { .kind = UNWIND_RULE_FULL_CFI };
	uint64_t lookup_address = is_return_address ? address - 1 : address;
	struct gopclntab_function function;

	if (!gopclntab_find_function(table, lookup_address, &function))
		return (struct unwind_rule){ .kind = UNWIND_RULE_NONE };
	if (is_root_function(function.name, is_return_address))
		return (struct unwind_rule){ .kind = UNWIND_RULE_ROOT };
	if (arch->link_register != NO_REGISTER)
		return (struct unwind_rule){ .kind = UNWIND_RULE_NONE };

	int64_t frame_size =
		find_pc_value(table, function.sp_table, lookup_address - function.start);

	/*
	 * A signal handler returns to the first instruction of the sigreturn stub, so the lookup
	 * address is in the preceding function.
	 */
	if (frame_size < 0 || address == function.end || strstr(function.name, "runtime.sigreturn"))
		return stop_rule;

	int64_t word_size = arch->word_size;
	struct unwind_rule rule = {
		.kind = UNWIND_RULE_FROM_SP,
		.cfa_offset = frame_size + word_size,
		.return_offset = -word_size,
		.fp_offset = -2 * word_size,
		.is_fp_saved = frame_size && arch == &arch_x86_64,
		.is_signal_frame = strcmp(function.name, "runtime.asyncPreempt") == 0,
	};

	if (!(function.flags & FUNC_FLAG_SP_WRITE)) {
		bool has_offset_overflow = rule.cfa_offset != frame_size + word_size;

		return has_offset_overflow ? stop_rule : rule;
	}

	/* The function may have switched stacks, so only its own frame pointer finds its caller. */
	rule.kind = UNWIND_RULE_FROM_FP;
	rule.cfa_offset = 2 * word_size;
	return rule.is_fp_saved && is_return_address ? rule : stop_rule;
}
