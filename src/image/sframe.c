/* Parses SFrame tables and converts their rows to unwind rules. */
#include "image/sframe.h"

#include "image/elf_file.h"

constexpr uint16_t SFRAME_MAGIC = 0xdee2;
constexpr uint32_t SFRAME_SEGMENT_TYPE = 0x6474e554; /* PT_GNU_SFRAME */
constexpr uint8_t MAX_VERSION = 3;
constexpr uint8_t FLAG_SORTED = 1;
constexpr uint8_t FLAG_START_FROM_FIELD = 4;
constexpr uint8_t INFO_PC_MASK = 0x10;
constexpr uint8_t INFO_SIGNAL_FRAME = 0x80;
constexpr uint8_t FDE_TYPE_MASK = 0x1f;
enum fde_type { FDE_TYPE_DEFAULT = 0, FDE_TYPE_FLEXIBLE = 1 };
constexpr uint32_t CONTROL_FROM_REGISTER = 1;
constexpr uint32_t CONTROL_DEREFERENCE = 2;
constexpr uint32_t CONTROL_REGISTER_SHIFT = 3;
/* Version 1 does not store the block size, and repeats rows only in the PLT of x86-64. */
constexpr uint8_t VERSION_1_BLOCK_SIZE = 16;

static const uint8_t fde_size_by_version[MAX_VERSION + 1] = { [1] = 17, [2] = 20, [3] = 16 };
static const struct unwind_rule no_rule = { .kind = UNWIND_RULE_NONE };

struct row {
	struct cursor words;
	uint8_t word_size;
	bool is_cfa_from_sp;
};

/* The location of a value, encoded as in a flexible row. All zero if the row omits it. */
struct value_location {
	uint32_t control;
	int64_t offset;
};

struct row_locations {
	struct value_location cfa, return_address, fp;
};

struct sframe sframe_parse(const void *bytes, size_t size, uint64_t address)
{
	static const struct arch *const arch_by_abi[] = { nullptr, &arch_aarch64, &arch_aarch64,
							  &arch_x86_64, &arch_s390x };
	struct cursor cursor = cursor_create(bytes, size, false);
	struct sframe table = { .address = address };
	uint16_t magic = cursor_read_u16(&cursor);

	cursor.needs_byte_swap = magic != SFRAME_MAGIC;
	table.version = cursor_read_u8(&cursor);
	table.flags = cursor_read_u8(&cursor);
	uint8_t abi = cursor_read_u8(&cursor);
	table.fixed_fp_offset = (int8_t)cursor_read_u8(&cursor);
	table.fixed_return_offset = (int8_t)cursor_read_u8(&cursor);
	uint8_t auxiliary_header_size = cursor_read_u8(&cursor);
	table.function_count = cursor_read_u32(&cursor);
	cursor_read_u32(&cursor); /* the number of rows */
	uint64_t rows_size = cursor_read_u32(&cursor);
	uint64_t functions_offset = cursor_read_u32(&cursor);
	uint64_t rows_offset = cursor_read_u32(&cursor);
	size_t body_offset = cursor.offset + auxiliary_header_size;

	/* Only relocatable object files have unsorted tables. */
	if ((cursor.needs_byte_swap && bswap_16(magic) != SFRAME_MAGIC) || !table.version ||
	    table.version > MAX_VERSION || !abi || abi >= ARRAY_SIZE(arch_by_abi) ||
	    !(table.flags & FLAG_SORTED))
		return (struct sframe){};
	table.arch = arch_by_abi[abi];
	table.functions_address = address + body_offset + functions_offset;
	cursor_seek(&cursor, body_offset + functions_offset);
	table.functions = cursor_read_slice(&cursor, (uint64_t)table.function_count *
							     fde_size_by_version[table.version]);
	cursor_seek(&cursor, body_offset + rows_offset);
	table.rows = cursor_read_slice(&cursor, rows_size);
	return cursor.has_failed ? (struct sframe){} : table;
}

static struct sframe parse_in_file(Elf *elf, uint64_t offset, uint64_t size, uint64_t address)
{
	size_t file_size = 0;
	const char *file_bytes = elf_rawfile(elf, &file_size);

	if (!file_bytes || offset > file_size)
		return (struct sframe){};
	return sframe_parse(file_bytes + offset, MIN(size, file_size - offset), address);
}

struct sframe sframe_parse_elf(Elf *elf)
{
	GElf_Shdr section;
	GElf_Phdr segment;

	if (elf_find_section(elf, ".sframe", &section))
		return parse_in_file(elf, section.sh_offset, section.sh_size, section.sh_addr);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == SFRAME_SEGMENT_TYPE)
			return parse_in_file(elf, segment.p_offset, segment.p_filesz,
					     segment.p_vaddr);
	return (struct sframe){};
}

struct sframe_function sframe_get_function(const struct sframe *table, uint32_t index)
{
	struct cursor cursor = table->functions;
	size_t entry_offset = (size_t)index * fde_size_by_version[table->version];
	struct sframe_function function = {
		.start = table->flags & FLAG_START_FROM_FIELD
				 ? table->functions_address + entry_offset
				 : table->address,
	};

	cursor_seek(&cursor, entry_offset);
	function.start += table->version < 3 ? (uint64_t)(int32_t)cursor_read_u32(&cursor)
					     : cursor_read_u64(&cursor);
	function.size = cursor_read_u32(&cursor);
	function.rows_offset = cursor_read_u32(&cursor);
	if (table->version < 3) {
		function.row_count = cursor_read_u32(&cursor);
		function.info = cursor_read_u8(&cursor) & ~INFO_SIGNAL_FRAME;
		function.block_size =
			table->version == 1 ? VERSION_1_BLOCK_SIZE : cursor_read_u8(&cursor);
		return function;
	}

	cursor = table->rows;
	cursor_seek(&cursor, function.rows_offset);
	function.row_count = cursor_read_u16(&cursor);
	function.info = cursor_read_u8(&cursor);
	function.type = cursor_read_u8(&cursor) & FDE_TYPE_MASK;
	function.block_size = cursor_read_u8(&cursor);
	function.rows_offset = cursor.offset;
	if (cursor.has_failed)
		function.row_count = 0;
	return function;
}

static bool find_function(const struct sframe *table, uint64_t address, struct sframe_function *ret)
{
	uint32_t low = 0, high = table->function_count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (sframe_get_function(table, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return false;
	*ret = sframe_get_function(table, low - 1);
	return address - ret->start < ret->size;
}

static uint32_t read_unsigned(struct cursor *cursor, unsigned size)
{
	if (size > sizeof(uint32_t))
		cursor_fail(cursor);
	if (size == 1)
		return cursor_read_u8(cursor);
	return size == 2 ? cursor_read_u16(cursor) : cursor_read_u32(cursor);
}

static bool find_row(const struct sframe *table, const struct sframe_function *function,
		     uint32_t offset, struct row *ret)
{
	struct cursor cursor = table->rows;
	bool is_found = false;

	if (function->info & INFO_PC_MASK) {
		if (!function->block_size)
			return false;
		offset %= function->block_size;
	}
	cursor_seek(&cursor, function->rows_offset);
	for (uint32_t i = 0; i < function->row_count && !cursor.has_failed; i++) {
		if (read_unsigned(&cursor, BIT(function->info & 0xf)) > offset)
			break;

		uint8_t info = cursor_read_u8(&cursor);
		size_t word_size = BIT((info >> 5) & 3);
		size_t word_count = (info >> 1) & 0xf;

		*ret = (struct row){
			.words = cursor_read_slice(&cursor, word_count * word_size),
			.word_size = word_size,
			.is_cfa_from_sp = info & 1,
		};
		is_found = true;
	}
	return is_found && !cursor.has_failed;
}

/* Reads the next word of `row` and sign-extends it. */
static int64_t read_offset(struct row *row)
{
	uint64_t sign_bit = BIT(8 * row->word_size - 1);

	return (int64_t)((read_unsigned(&row->words, row->word_size) ^ sign_bit) - sign_bit);
}

static struct value_location make_register_location(uint32_t register_number, int64_t offset)
{
	return (struct value_location){
		register_number << CONTROL_REGISTER_SHIFT | CONTROL_FROM_REGISTER, offset
	};
}

static struct value_location make_stack_location(int64_t offset)
{
	return (struct value_location){ offset ? CONTROL_DEREFERENCE : 0, offset };
}

static struct value_location read_flexible_location(struct row *row)
{
	uint32_t control =
		cursor_get_remaining(&row->words) ? read_unsigned(&row->words, row->word_size) : 0;

	return (struct value_location){ control, control ? read_offset(row) : 0 };
}

static struct value_location read_default_location(const struct sframe *table, struct row *row)
{
	int64_t word = cursor_get_remaining(&row->words) ? read_offset(row) : 0;

	/* On s390x, an odd word holds the number of the register that contains the value. */
	return table->arch == &arch_s390x && (word & 1) ? make_register_location(word >> 1, 0)
							: make_stack_location(word);
}

static struct row_locations read_row_locations(const struct sframe *table, struct row *row,
					       bool is_flexible)
{
	const struct arch *arch = table->arch;
	struct row_locations locations = {};

	if (is_flexible) {
		locations.cfa = read_flexible_location(row);
		locations.return_address = read_flexible_location(row);
		locations.fp = read_flexible_location(row);
	} else {
		locations.cfa = make_register_location(row->is_cfa_from_sp ? arch->sp_register
									   : arch->fp_register,
						       read_offset(row));
		if (!table->fixed_return_offset)
			locations.return_address = read_default_location(table, row);
		locations.fp = read_default_location(table, row);
	}
	/* s390x scales and biases the CFA offset, so that most offsets fit in one byte. */
	if (arch == &arch_s390x)
		locations.cfa.offset = 8 * locations.cfa.offset - arch->cfa_to_sp_offset;
	if (!locations.return_address.control)
		locations.return_address = make_stack_location(table->fixed_return_offset);
	if (!locations.fp.control)
		locations.fp = make_stack_location(table->fixed_fp_offset);
	return locations;
}

static struct unwind_rule convert_to_rule(const struct arch *arch, struct row_locations locations)
{
	bool is_cfa_from_sp =
		locations.cfa.control == make_register_location(arch->sp_register, 0).control;
	struct unwind_rule rule = {
		.kind = is_cfa_from_sp ? UNWIND_RULE_FROM_SP : UNWIND_RULE_FROM_FP,
		.cfa_offset = locations.cfa.offset,
		.return_offset = locations.return_address.offset,
		.is_return_in_link_register = !locations.return_address.control,
		.fp_offset = locations.fp.offset,
		.is_fp_saved = locations.fp.control != 0,
	};
	bool is_cfa_from_fp =
		locations.cfa.control == make_register_location(arch->fp_register, 0).control;
	bool is_saved_in_register =
		(locations.return_address.control | locations.fp.control) & ~CONTROL_DEREFERENCE;
	bool lacks_return_address =
		rule.is_return_in_link_register && arch->link_register == NO_REGISTER;
	bool has_offset_overflow = rule.cfa_offset != locations.cfa.offset ||
				   rule.fp_offset != locations.fp.offset ||
				   rule.return_offset != locations.return_address.offset;

	if (!(is_cfa_from_sp || is_cfa_from_fp) || is_saved_in_register || lacks_return_address ||
	    has_offset_overflow)
		return no_rule;
	return rule;
}

struct unwind_rule sframe_get_rule(const struct sframe *table, uint64_t address,
				   uint64_t *ret_function_end)
{
	struct sframe_function function;
	struct row row = {};

	if (!find_function(table, address, &function) || function.type > FDE_TYPE_FLEXIBLE ||
	    !find_row(table, &function, address - function.start, &row))
		return no_rule;
	*ret_function_end = function.start + function.size;
	if (!row.words.size)
		return (struct unwind_rule){ .kind = UNWIND_RULE_ROOT };

	struct unwind_rule rule = convert_to_rule(
		table->arch, read_row_locations(table, &row, function.type == FDE_TYPE_FLEXIBLE));
	if (row.words.has_failed || rule.kind == UNWIND_RULE_NONE)
		return no_rule;
	rule.is_signal_frame = (function.info & INFO_SIGNAL_FRAME) != 0;
	return rule;
}
