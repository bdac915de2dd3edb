/* Decodes unwind rules from .eh_frame, SFrame, .debug_frame, .gopclntab and machine code. */
#include "unwind/cfi.h"

#include <dwarf.h>
#include <malloc.h>
#include <pthread.h>

#include "base/file.h"
#include "image/debug_file.h"
#include "image/gopclntab.h"
#include "image/sframe.h"

/* The dynamic loader's entry code has no unwind tables, and is shorter than this. */
constexpr uint64_t MAX_ENTRY_CODE_BYTES = 128;
constexpr uint64_t MAX_ROW_BYTES = 256 * KIB;
constexpr uint64_t MAX_PLAUSIBLE_FUNCTION_BYTES = 64 * KIB;

/* The .debug_frame section, which is opened only when the other tables lack a row. */
struct debug_frame {
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_CFI *tables;
	/* The separate debug file, or -1. */
	int debug_file_fd;
	bool was_searched;
};

struct plt_range {
	uint64_t start, size;
};

struct cfi {
	const struct image *image;
	Elf *elf;
	struct code_window file_content;
	uint64_t entry_address;
	VEC(struct plt_range) plt_ranges;
	struct sframe sframe;
	struct gopclntab gopclntab;

	/* Protects the members below. */
	pthread_mutex_t lock;
	Dwarf_CFI *eh_frame;
	struct debug_frame debug_frame;
	/* A row exceeded MAX_ROW_BYTES, so no further DWARF rows are decoded. */
	bool row_size_exceeded;
	struct map row_by_linked_address;
	struct map rule_by_key;
};

static void find_plt_ranges(struct cfi *cfi)
{
	for (Elf_Scn *section = elf_nextscn(cfi->elf, nullptr); section;
	     section = elf_nextscn(cfi->elf, section)) {
		GElf_Shdr header;

		if (elf_section_is_plt(elf_get_section_name(cfi->elf, section, &header)))
			vec_push(&cfi->plt_ranges,
				 (struct plt_range){ header.sh_addr, header.sh_size });
	}
}

struct cfi *cfi_create(const struct image *image)
{
	struct cfi *cfi = xcalloc(1, sizeof(*cfi));
	GElf_Ehdr header;

	/* The lock is held for about a microsecond, so a waiter spins before it sleeps. */
	cfi->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	cfi->image = image;
	cfi->debug_frame.debug_file_fd = -1;
	cfi->elf = elf_open(image->fd);
	if (!cfi->elf || !gelf_getehdr(cfi->elf, &header))
		return cfi;
	cfi->entry_address = header.e_entry;
	cfi->file_content.bytes = (const uint8_t *)elf_rawfile(cfi->elf, &cfi->file_content.size);
	cfi->eh_frame = dwarf_getcfi_elf(cfi->elf);
	cfi->gopclntab = gopclntab_parse_elf(cfi->elf);
	find_plt_ranges(cfi);

	struct sframe sframe = sframe_parse_elf(cfi->elf);
	if (sframe.arch == image->arch)
		cfi->sframe = sframe;
	return cfi;
}

void cfi_destroy(struct cfi *cfi)
{
	map_foreach(entry, &cfi->row_by_linked_address)
		free(map_entry_get_pointer(entry));
	map_free(&cfi->row_by_linked_address);
	map_free(&cfi->rule_by_key);
	dwarf_cfi_end(cfi->eh_frame);
	dwarf_end(cfi->debug_frame.dwarf);
	elf_end(cfi->debug_frame.elf);
	close_and_reset_fd(&cfi->debug_frame.debug_file_fd);
	elf_end(cfi->elf);
	vec_free(&cfi->plt_ranges);
	pthread_mutex_destroy(&cfi->lock);
	free(cfi);
}

struct cfi *dso_load_cfi(struct dso *dso)
{
	const struct image *image = dso_get_image(dso);

	if (dso_lacks_cfi(dso))
		return nullptr;
	dso->cfi = cfi_create(image);
	dso->destroy_cfi = cfi_destroy;
	return dso->cfi;
}

static bool is_frame_section(const char *name)
{
	return strcmp(name, "frame") == 0;
}

static Dwarf_CFI *get_debug_frame_tables(struct cfi *cfi)
{
	struct debug_frame *debug = &cfi->debug_frame;

	if (debug->was_searched || !cfi->elf)
		return debug->tables;
	debug->was_searched = true;

	if (!elf_find_section(cfi->elf, ".debug_frame", nullptr))
		debug->debug_file_fd = debug_file_open(cfi->image, cfi->elf);
	debug->elf = elf_open(debug->debug_file_fd >= 0 ? debug->debug_file_fd : cfi->image->fd);
	if (debug->elf)
		debug->dwarf = elf_open_dwarf(debug->elf, is_frame_section);
	if (debug->dwarf)
		debug->tables = dwarf_getcfi(debug->dwarf);
	return debug->tables;
}

/*
 * Returns the row for `address`, which the caller frees, or nullptr. libdw sizes a row by its
 * highest register number, so a malformed table can make it allocate 2 GiB for each row.
 * The size check relies on a row being one malloc block, which was checked with elfutils 0.188.
 */
static Dwarf_Frame *decode_row(struct cfi *cfi, Dwarf_CFI *tables, uint64_t address)
{
	Dwarf_Frame *row;

	if (cfi->row_size_exceeded || dwarf_cfi_addrframe(tables, address, &row))
		return nullptr;
	cfi->row_size_exceeded = malloc_usable_size(row) > MAX_ROW_BYTES;
	if (cfi->row_size_exceeded)
		free(MOVE_POINTER(row));
	return row;
}

bool cfi_is_in_sframe(const struct cfi *cfi, uint64_t offset, bool is_return_address)
{
	uint64_t address, end_address;

	return image_get_linked_address(cfi->image, offset - is_return_address, &address) &&
	       sframe_get_rule(&cfi->sframe, address, &end_address).kind != UNWIND_RULE_NONE;
}

Dwarf_Frame *cfi_get_row(struct cfi *cfi, uint64_t offset, bool is_return_address)
{
	uint64_t address;

	if (!image_get_linked_address(cfi->image, offset - is_return_address, &address) ||
	    (cfi->image->arch->link_register == NO_REGISTER &&
	     gopclntab_contains(&cfi->gopclntab, address)))
		return nullptr;

	pthread_mutex_lock(&cfi->lock);
	Dwarf_Frame *row = map_get_pointer(&cfi->row_by_linked_address, address);
	if (!row) {
		row = decode_row(cfi, cfi->eh_frame, address)
			      ?: decode_row(cfi, get_debug_frame_tables(cfi), address);
		if (row)
			map_put_pointer(&cfi->row_by_linked_address, address, row);
	}
	pthread_mutex_unlock(&cfi->lock);
	return row;
}

/* Both getters lock because libdw interns expressions in a tree that all rows of a table share. */
bool cfi_get_cfa_expression(struct cfi *cfi, Dwarf_Frame *row, struct cfi_expression *ret)
{
	pthread_mutex_lock(&cfi->lock);
	int status = dwarf_frame_cfa(row, &ret->ops, &ret->op_count);
	pthread_mutex_unlock(&cfi->lock);
	return status == 0;
}

bool cfi_get_register_expression(struct cfi *cfi, Dwarf_Frame *row, unsigned register_number,
				 struct cfi_expression *ret)
{
	pthread_mutex_lock(&cfi->lock);
	int status =
		dwarf_frame_register(row, register_number, ret->storage, &ret->ops, &ret->op_count);
	pthread_mutex_unlock(&cfi->lock);
	return status == 0;
}

enum register_rule { REGISTER_UNDEFINED, REGISTER_UNCHANGED, REGISTER_AT_OFFSET, REGISTER_COMPLEX };

/* Sets `*ret_offset` to the slot's offset from the CFA if the result is REGISTER_AT_OFFSET. */
static enum register_rule classify_register(Dwarf_Frame *row, int register_number,
					    int64_t *ret_offset)
{
	Dwarf_Op storage[3], *ops;
	size_t op_count;

	*ret_offset = 0;
	if (dwarf_frame_register(row, register_number, storage, &ops, &op_count))
		return REGISTER_COMPLEX;
	if (!op_count)
		return ops ? REGISTER_UNDEFINED : REGISTER_UNCHANGED;
	if (op_count > 2 || ops[0].atom != DW_OP_call_frame_cfa ||
	    (op_count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return REGISTER_COMPLEX;
	*ret_offset = op_count == 2 ? (int64_t)ops[1].number : 0;
	return *ret_offset == (int16_t)*ret_offset ? REGISTER_AT_OFFSET : REGISTER_COMPLEX;
}

/* Returns the operation of a CFA that is sp or fp plus a constant, or else nullptr. */
static const Dwarf_Op *get_simple_cfa(const struct arch *arch, Dwarf_Frame *row)
{
	Dwarf_Op *cfa;
	size_t op_count;

	if (dwarf_frame_cfa(row, &cfa, &op_count) || op_count != 1 || cfa->atom != DW_OP_bregx)
		return nullptr;
	return cfa->number == arch->sp_register || cfa->number == arch->fp_register ? cfa : nullptr;
}

static struct unwind_rule reduce_row_to_rule(const struct arch *arch, Dwarf_Frame *row)
{
	bool is_signal_frame = false;
	int return_column = dwarf_frame_info(row, nullptr, nullptr, &is_signal_frame);
	int64_t return_offset, fp_offset;
	enum register_rule return_rule = classify_register(row, return_column, &return_offset);
	enum register_rule fp_rule = classify_register(row, arch->fp_register, &fp_offset);
	struct unwind_rule full_cfi = { .kind = UNWIND_RULE_FULL_CFI,
					.is_signal_frame = is_signal_frame };

	if (return_rule == REGISTER_UNDEFINED)
		return (struct unwind_rule){ .kind = UNWIND_RULE_ROOT };

	const Dwarf_Op *cfa = get_simple_cfa(arch, row);
	if (!cfa || is_signal_frame || fp_rule == REGISTER_COMPLEX ||
	    return_rule == REGISTER_COMPLEX ||
	    (return_rule == REGISTER_UNCHANGED && return_column != arch->link_register))
		return full_cfi;

	struct unwind_rule rule = {
		.kind = cfa->number == arch->sp_register ? UNWIND_RULE_FROM_SP
							 : UNWIND_RULE_FROM_FP,
		.cfa_offset = (int64_t)cfa->number2,
		.return_offset = return_offset,
		.is_return_in_link_register = return_rule == REGISTER_UNCHANGED,
		.fp_offset = fp_offset,
		.is_fp_saved = fp_rule == REGISTER_AT_OFFSET,
	};
	bool cfa_offset_fits = rule.cfa_offset == (int64_t)cfa->number2;
	return cfa_offset_fits ? rule : full_cfi;
}

/*
 * Returns UNWIND_RULE_NONE if no table has a row for `address`. Otherwise sets `*ret_end_address`
 * to an address up to which the same function extends.
 */
static struct unwind_rule find_rule_in_tables(struct cfi *cfi, uint64_t address,
					      uint64_t *ret_end_address)
{
	AUTO_FREE Dwarf_Frame *row = decode_row(cfi, cfi->eh_frame, address);

	if (!row) {
		struct unwind_rule rule = sframe_get_rule(&cfi->sframe, address, ret_end_address);

		if (rule.kind != UNWIND_RULE_NONE)
			return rule;
		row = decode_row(cfi, get_debug_frame_tables(cfi), address);
		if (!row)
			return rule;
	}
	dwarf_frame_info(row, nullptr, ret_end_address, nullptr);
	return reduce_row_to_rule(cfi->image->arch, row);
}

static bool has_row(struct cfi *cfi, uint64_t address)
{
	uint64_t end_address;

	return find_rule_in_tables(cfi, address, &end_address).kind != UNWIND_RULE_NONE;
}

static bool is_in_plt(const struct cfi *cfi, uint64_t address)
{
	vec_foreach(plt, &cfi->plt_ranges)
		if (address - plt->start < plt->size)
			return true;
	return false;
}

static bool is_entry_code(struct cfi *cfi, uint64_t address)
{
	if (!cfi->entry_address || address - cfi->entry_address >= MAX_ENTRY_CODE_BYTES)
		return false;
	/* Only the tables show where the entry code ends and the next function starts. */
	if (!cfi->eh_frame && !cfi->sframe.function_count)
		return false;
	for (uint64_t earlier = cfi->entry_address; earlier < address; earlier++)
		if (has_row(cfi, earlier))
			return false;
	return true;
}

/* Derives the rule for code without a table row: entry code, a PLT stub or a frameless leaf. */
static struct unwind_rule infer_rule_from_code(struct cfi *cfi, struct code_window code,
					       bool is_return_address)
{
	const struct arch *arch = cfi->image->arch;
	bool has_link_register = arch->link_register != NO_REGISTER;

	if (is_entry_code(cfi, code.address))
		return (struct unwind_rule){ .kind = UNWIND_RULE_ROOT };
	if (is_return_address)
		return (struct unwind_rule){ .kind = UNWIND_RULE_NONE };

	int cfa_offset = arch->get_frameless_cfa_offset(code, is_in_plt(cfi, code.address));
	if (cfa_offset < 0)
		return (struct unwind_rule){ .kind = UNWIND_RULE_NONE };
	return (struct unwind_rule){
		.kind = UNWIND_RULE_FROM_SP,
		.cfa_offset = cfa_offset,
		.return_offset = has_link_register ? 0 : -arch->word_size,
		.is_return_in_link_register = has_link_register,
	};
}

/*
 * Returns whether a return address is the first instruction of a function, with no call before it.
 * makecontext() puts such an address on a new stack.
 */
static bool is_synthetic_return_address(struct cfi *cfi, struct code_window code)
{
	return !cfi->image->arch->is_after_call(code) && has_row(cfi, code.address);
}

static struct unwind_rule make_sigreturn_rule(const struct signal_frame_layout *layout)
{
	return (struct unwind_rule){
		.kind = UNWIND_RULE_SIGRETURN,
		.cfa_offset = layout->registers_offset,
		.return_offset = layout->pc_offset - layout->registers_offset,
		.is_signal_frame = true,
	};
}

static struct unwind_rule decode_rule(struct cfi *cfi, uint64_t offset, bool is_return_address)
{
	const struct arch *arch = cfi->image->arch;
	struct code_window code = cfi->file_content;
	uint64_t lookup_address;

	if (!arch->elf_machine || offset > code.size ||
	    !image_get_linked_address(cfi->image, offset - is_return_address, &lookup_address))
		return (struct unwind_rule){ .kind = UNWIND_RULE_NONE };

	code.offset = offset;
	code.address = lookup_address + is_return_address;

	/* This comes first because s390x's tables describe the trampoline as a plain function. */
	const struct signal_frame_layout *layout =
		arch->find_signal_frame ? arch->find_signal_frame(code) : nullptr;
	if (layout)
		return make_sigreturn_rule(layout);

	/* Go's .debug_frame marks neither root frames nor stack switches; .gopclntab does. */
	struct unwind_rule rule =
		gopclntab_get_rule(&cfi->gopclntab, arch, code.address, is_return_address);
	if (rule.kind != UNWIND_RULE_NONE)
		return rule;

	uint64_t end_address = code.address;
	rule = find_rule_in_tables(cfi, lookup_address, &end_address);
	if (is_return_address && end_address == code.address && !rule.is_signal_frame &&
	    is_synthetic_return_address(cfi, code))
		return (struct unwind_rule){ .kind = UNWIND_RULE_SYNTHETIC_RETURN };
	if (rule.kind != UNWIND_RULE_NONE)
		return rule;
	return infer_rule_from_code(cfi, code, is_return_address);
}

struct unwind_rule cfi_get_rule(struct cfi *cfi, uint64_t offset, bool is_return_address)
{
	uint64_t key = cfi_make_rule_key(offset, is_return_address);

	pthread_mutex_lock(&cfi->lock);
	union unwind_rule_bits cached = { .bits = map_get(&cfi->rule_by_key, key) };
	if (!cached.bits) {
		cached.rule = decode_rule(cfi, offset, is_return_address);
		map_put(&cfi->rule_by_key, key, cached.bits);
	}
	pthread_mutex_unlock(&cfi->lock);
	return cached.rule;
}

bool cfi_get_preceding_call(const struct cfi *cfi, uint64_t offset, int64_t *ret_displacement)
{
	const struct arch *arch = cfi->image->arch;
	struct code_window code = cfi->file_content;

	code.offset = offset;
	if (!arch->elf_machine || offset > code.size || !arch->is_after_call(code) ||
	    !image_get_linked_address(cfi->image, offset, &code.address))
		return false;

	int64_t displacement = arch->get_call_displacement ? arch->get_call_displacement(code) : 0;
	*ret_displacement = is_in_plt(cfi, code.address + displacement) ? 0 : displacement;
	return true;
}

bool cfi_is_plausible_call_site(const struct cfi *cfi, uint64_t offset, int64_t callee_distance)
{
	int64_t displacement;

	if (!cfi_get_preceding_call(cfi, offset, &displacement))
		return false;
	return !displacement ||
	       (uint64_t)callee_distance - displacement < MAX_PLAUSIBLE_FUNCTION_BYTES;
}

bool cfi_is_after_clone(const struct cfi *cfi, uint64_t offset)
{
	const struct arch *arch = cfi->image->arch;
	struct code_window code = cfi->file_content;

	code.offset = offset;
	return arch->elf_machine && offset < code.size && arch->is_after_clone(code);
}
