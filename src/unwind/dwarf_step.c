/*
 * The slow path for rare rules: DWARF expressions, and registers other than sp and fp. The fast
 * path does not track those registers, so each is recovered on demand from the frames already
 * unwound.
 */
#include <dwarf.h>

#include "unwind/state.h"

constexpr size_t MAX_OPERAND_COUNT = 16;
constexpr unsigned MAX_RECURSION_DEPTH = 16;

struct operand_stack {
	uint64_t items[MAX_OPERAND_COUNT];
	size_t count;
	bool has_failed;
};

static bool recover_register(struct unwind_state *state, size_t frame_index,
			     unsigned register_number, unsigned depth, uint64_t *ret);

static void push_operand(struct operand_stack *operands, uint64_t value)
{
	if (operands->count == MAX_OPERAND_COUNT)
		operands->has_failed = true;
	else
		operands->items[operands->count++] = value;
}

static uint64_t pop_operand(struct operand_stack *operands)
{
	if (operands->count)
		return operands->items[--operands->count];
	operands->has_failed = true;
	return 0;
}

/* Pops two operands and returns the result of `opcode`. */
static uint64_t evaluate_binary_op(struct operand_stack *operands, uint8_t opcode)
{
	uint64_t right = pop_operand(operands);
	uint64_t left = pop_operand(operands);

	switch (opcode) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	case DW_OP_gt:
		return (int64_t)left > (int64_t)right;
	case DW_OP_le:
		return (int64_t)left <= (int64_t)right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	default:
		operands->has_failed = true;
		return 0;
	}
}

/* Applies an operation that reads neither registers nor memory. */
static void apply_stack_op(struct operand_stack *operands, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		push_operand(operands, op->atom - DW_OP_lit0);
	} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
		push_operand(operands, op->number);
	} else if (op->atom == DW_OP_plus_uconst) {
		push_operand(operands, pop_operand(operands) + op->number);
	} else if (op->atom == DW_OP_drop) {
		pop_operand(operands);
	} else if (op->atom == DW_OP_dup) {
		uint64_t top = pop_operand(operands);

		push_operand(operands, top);
		push_operand(operands, top);
	} else if (op->atom != DW_OP_stack_value && op->atom != DW_OP_nop) {
		push_operand(operands, evaluate_binary_op(operands, op->atom));
	}
}

static bool evaluate_expression(struct unwind_state *state, size_t frame_index,
				const struct cfi_expression *expression, unsigned depth,
				uint64_t *ret)
{
	struct operand_stack operands = {};

	for (size_t op_index = 0; op_index < expression->op_count; op_index++) {
		const Dwarf_Op *op = &expression->ops[op_index];
		uint64_t value;

		if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
			if (!recover_register(state, frame_index, op->atom - DW_OP_breg0, depth + 1,
					      &value))
				return false;
			push_operand(&operands, value + op->number);
		} else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
			if (!recover_register(state, frame_index, MIN(op->number, NO_REGISTER),
					      depth + 1, &value))
				return false;
			push_operand(&operands,
				     value + (op->atom == DW_OP_bregx ? op->number2 : 0));
		} else if (op->atom == DW_OP_deref) {
			if (!unwind_read_stack_word(state, pop_operand(&operands), &value))
				return false;
			push_operand(&operands, value);
		} else if (op->atom == DW_OP_call_frame_cfa) {
			push_operand(&operands, state->frames[frame_index].cfa);
		} else {
			apply_stack_op(&operands, op);
		}
	}

	uint64_t word_mask = UINT64_MAX >> (64 - 8 * state->arch->word_size);
	*ret = pop_operand(&operands) & word_mask;
	return !operands.has_failed || unwind_set_failure(state, STACK_TERMINATION_NO_RULE);
}

/* Returns the DWARF row of `frame`, or nullptr. `cfi` may be nullptr. */
static Dwarf_Frame *get_frame_row(struct cfi *cfi, const struct frame *frame)
{
	if (!cfi)
		return nullptr;
	return cfi_get_row(cfi, frame_get_image_offset(frame), frame->kind == LOCATION_RETURN);
}

enum restore_result { REGISTER_RESTORED, REGISTER_UNCHANGED, REGISTER_UNKNOWN };

/*
 * Returns whether `frame`, which has no DWARF row, is a stub and so saves no register. For other
 * code without a row, the saved registers are unknown.
 */
static bool is_stub_frame(const struct cfi *cfi, const struct frame *frame)
{
	return frame->cfa && !cfi_is_in_sframe(cfi, frame_get_image_offset(frame),
					       frame->kind == LOCATION_RETURN);
}

/* Gets the value that a register has when the frame at `frame_index` returns to its caller. */
static enum restore_result restore_register(struct unwind_state *state, size_t frame_index,
					    unsigned register_number, unsigned depth, uint64_t *ret)
{
	const struct frame *frame = &state->frames[frame_index];
	struct cfi *cfi = unwind_get_cfi(state, frame);
	Dwarf_Frame *row = get_frame_row(cfi, frame);
	struct cfi_expression location;

	state->failure = STACK_TERMINATION_NO_RULE;
	if (unwind_get_rule(state, frame).kind == UNWIND_RULE_SIGRETURN) {
		bool was_read = register_number <= state->arch->sp_register &&
				unwind_read_signal_register(state, frame, register_number, ret);

		return was_read ? REGISTER_RESTORED : REGISTER_UNKNOWN;
	}
	if (!row)
		return is_stub_frame(cfi, frame) ? REGISTER_UNCHANGED : REGISTER_UNKNOWN;
	if (!cfi_get_register_expression(cfi, row, register_number, &location))
		return REGISTER_UNKNOWN;
	/* libdw reports a register that the tables do not mention as undefined. */
	if (!location.op_count)
		return REGISTER_UNCHANGED;
	if (!evaluate_expression(state, frame_index, &location, depth, ret))
		return REGISTER_UNKNOWN;
	if (location.ops[0].atom == DW_OP_regx ||
	    location.ops[location.op_count - 1].atom == DW_OP_stack_value)
		return REGISTER_RESTORED;

	uint64_t slot_address = *ret;
	if (unwind_read_stack_word(state, slot_address, ret))
		return REGISTER_RESTORED;

	bool was_popped = !frame_index && slot_address < frame->sp;
	return was_popped ? REGISTER_UNCHANGED : REGISTER_UNKNOWN;
}

/* Gets sp, fp or pc from `frame`. Returns false for any other register. */
static bool get_tracked_register(const struct arch *arch, const struct frame *frame,
				 unsigned register_number, uint64_t *ret)
{
	if (register_number == arch->sp_register)
		*ret = frame->sp;
	else if (register_number == arch->fp_register)
		*ret = frame->fp;
	else if (arch->dwarf_to_perf_register[register_number] == arch->perf_pc_register)
		*ret = frame->pc;
	else
		return false;
	return true;
}

static bool recover_register(struct unwind_state *state, size_t frame_index,
			     unsigned register_number, unsigned depth, uint64_t *ret)
{
	const struct arch *arch = state->arch;

	if (register_number >= arch->register_count || depth > MAX_RECURSION_DEPTH)
		return unwind_set_failure(state, STACK_TERMINATION_NO_RULE);
	for (; state->remaining_recovery_steps; state->remaining_recovery_steps--, frame_index--) {
		if (get_tracked_register(arch, &state->frames[frame_index], register_number, ret))
			return *ret || unwind_set_failure(state, STACK_TERMINATION_NO_RULE);
		if (!frame_index)
			return sample_registers_get(state->registers,
						    arch->dwarf_to_perf_register[register_number],
						    ret) ||
			       unwind_set_failure(state, STACK_TERMINATION_NO_RULE);

		enum restore_result result =
			restore_register(state, frame_index - 1, register_number, depth, ret);
		if (result != REGISTER_UNCHANGED)
			return result == REGISTER_RESTORED;
		if (!(arch->callee_saved_mask & BIT(register_number)))
			break;
	}
	return unwind_set_failure(state, STACK_TERMINATION_NO_RULE);
}

bool unwind_recover_register(struct unwind_state *state, size_t frame_index,
			     unsigned register_number, uint64_t *ret)
{
	return recover_register(state, frame_index, register_number, 0, ret);
}

bool unwind_step_by_dwarf(struct unwind_state *state, struct frame *frame)
{
	const struct arch *arch = state->arch;
	size_t frame_index = state->frame_count - 1;
	struct frame *caller = frame + 1;
	struct cfi *cfi = unwind_get_cfi(state, frame);
	Dwarf_Frame *row = get_frame_row(cfi, frame);
	struct cfi_expression cfa;

	if (!row || !cfi_get_cfa_expression(cfi, row, &cfa))
		return unwind_set_failure(state, STACK_TERMINATION_NO_RULE);
	if (!evaluate_expression(state, frame_index, &cfa, 0, &frame->cfa))
		return false;

	int return_column = dwarf_frame_info(row, nullptr, nullptr, nullptr);
	enum restore_result result =
		restore_register(state, frame_index, return_column, 0, &caller->pc);
	if (result == REGISTER_UNKNOWN)
		return false;
	if (result == REGISTER_UNCHANGED &&
	    (return_column != arch->link_register ||
	     !unwind_recover_register(state, frame_index, arch->link_register, &caller->pc)))
		return unwind_set_failure(state, STACK_TERMINATION_NO_RULE);

	result = restore_register(state, frame_index, arch->sp_register, 0, &caller->sp);
	if (result != REGISTER_RESTORED || !caller->sp)
		caller->sp = frame->cfa + arch->cfa_to_sp_offset;

	result = restore_register(state, frame_index, arch->fp_register, 0, &caller->fp);
	if (result != REGISTER_RESTORED)
		caller->fp = result == REGISTER_UNCHANGED ? frame->fp : 0;

	bool has_advanced = caller->sp != frame->sp || caller->pc != frame->pc;
	return has_advanced || unwind_set_failure(state, STACK_TERMINATION_BAD_FRAME);
}
