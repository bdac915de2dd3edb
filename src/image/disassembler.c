/* Wraps the disassembler of LLVM, which is loaded with dlopen on first use. */
#include "image/disassembler.h"

#include <assert.h>
#include <inttypes.h>
#include <llvm-c/Disassembler.h>
#include <llvm/Config/llvm-config.h>
#include <stdio.h>
#include <string.h>

#include "base/dynamic_library.h"
#include "base/memory.h"

#define LLVM_FUNCTIONS(f)                                                               \
	f(LLVMCreateDisasmCPUFeatures) f(LLVMSetDisasmOptions) f(LLVMDisasmInstruction) \
		f(LLVMDisasmDispose)

#define INITIALIZER_NAMES(backend)                                                 \
	"LLVMInitialize" backend "TargetInfo\0LLVMInitialize" backend "TargetMC\0" \
	"LLVMInitialize" backend "Disassembler\0"

/* LLVM's x86 decoder accepts every extension. The other decoders need a CPU or feature list. */
static const struct llvm_target {
	const struct arch *arch;
	const char *initializer_names, *triple, *cpu, *features;
} llvm_targets[] = {
	{ .arch = &arch_x86_64,
	  .initializer_names = INITIALIZER_NAMES("X86"),
	  .triple = "x86_64-linux-gnu",
	  .cpu = "",
	  .features = "" },
	{ .arch = &arch_i386,
	  .initializer_names = INITIALIZER_NAMES("X86"),
	  .triple = "i386-linux-gnu",
	  .cpu = "",
	  .features = "" },
	{ .arch = &arch_aarch64,
	  .initializer_names = INITIALIZER_NAMES("AArch64"),
	  .triple = "aarch64-linux-gnu",
	  .cpu = "",
	  .features = "+v8.8a,+sve2,+sme,+mte,+aes,+sha2,+sha3,+sm4,+fp16fml" },
	{ .arch = &arch_s390x,
	  .initializer_names = INITIALIZER_NAMES("SystemZ"),
	  .triple = "s390x-linux-gnu",
	  .cpu = "arch14",
	  .features = "" },
};

struct disassembler {
	struct {
		LLVM_FUNCTIONS(DYNAMIC_LIBRARY_POINTER)
	} llvm;
	LLVMDisasmContextRef context;
	const struct arch *arch;
	uint64_t branch_target; /* of the instruction that is being decoded, or 0 */
};

/* LLVM reports operand addresses only through this symbol lookup callback. */
static const char *capture_branch_target(void *context, uint64_t value, uint64_t *type, uint64_t,
					 const char **ret_name)
{
	struct disassembler *disassembler = context;

	if (*type == LLVMDisassembler_ReferenceType_In_Branch ||
	    *type == LLVMDisassembler_ReferenceType_In_PCrel_Load)
		disassembler->branch_target = value;
	*type = LLVMDisassembler_ReferenceType_InOut_None;
	*ret_name = nullptr;
	return nullptr;
}

static struct error *load_llvm_functions(const char *function_names, void *function_table)
{
	AUTO_FREE char *soname = xasprintf("libLLVM-%d.so", LLVM_VERSION_MAJOR);
	AUTO_FREE char *package_name = xasprintf("libllvm%d", LLVM_VERSION_MAJOR);

	return dynamic_library_load(soname, package_name, function_names, function_table);
}

static struct error *create_for_target(const struct llvm_target *target, struct disassembler **ret)
{
	AUTO_FREE struct disassembler *disassembler = xcalloc(1, sizeof(*disassembler));
	void (*initializers[3])(void);

	TRY(load_llvm_functions(LLVM_FUNCTIONS(DYNAMIC_LIBRARY_NAME), &disassembler->llvm));
	TRY(load_llvm_functions(target->initializer_names, initializers));
	for (size_t i = 0; i < ARRAY_SIZE(initializers); i++)
		initializers[i]();
	disassembler->arch = target->arch;
	disassembler->context = disassembler->llvm.LLVMCreateDisasmCPUFeatures(
		target->triple, target->cpu, target->features, disassembler, 0, nullptr,
		capture_branch_target);
	if (!disassembler->context)
		return error_create("cannot create an LLVM disassembler for target %s",
				    target->triple);
	disassembler->llvm.LLVMSetDisasmOptions(disassembler->context,
						LLVMDisassembler_Option_PrintImmHex);
	*ret = MOVE_POINTER(disassembler);
	return nullptr;
}

struct error *disassembler_create(const struct arch *arch, struct disassembler **ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(llvm_targets); i++) {
		if (llvm_targets[i].arch == arch)
			return create_for_target(&llvm_targets[i], ret);
	}
	return error_create(
		"cannot disassemble architecture '%s': expected x86-64, i386, aarch64 or s390x",
		arch->name);
}

void disassembler_destroy(struct disassembler *disassembler)
{
	disassembler->llvm.LLVMDisasmDispose(disassembler->context);
	free(disassembler);
}

/* For s390x, LLVM ends the text with the target in decimal. */
static void format_target_as_hex(struct instruction *instruction)
{
	char *last_operand = strrchr(instruction->text, ' ');

	if (last_operand && instruction->target &&
	    strtoull(last_operand, nullptr, 10) == instruction->target)
		snprintf(last_operand,
			 sizeof(instruction->text) - (last_operand - instruction->text),
			 " 0x%" PRIx64, instruction->target);
}

struct instruction disassembler_decode_instruction(struct disassembler *disassembler,
						   struct code_window code)
{
	assert(code.offset < code.size);

	struct instruction instruction = {};
	size_t remaining_bytes = code.size - code.offset;
	char llvm_text[128];

	disassembler->branch_target = 0;
	instruction.size = disassembler->llvm.LLVMDisasmInstruction(
		disassembler->context, (uint8_t *)code.bytes + code.offset, remaining_bytes,
		code.address, llvm_text, sizeof(llvm_text));
	if (!instruction.size)
		return (struct instruction){
			.size = MIN(disassembler->arch->instruction_alignment, remaining_bytes),
			.text = "(bad)",
		};

	/* LLVM writes a tab before each prefix, the mnemonic and the operands. */
	char *operands = llvm_text + strspn(llvm_text, "\t");
	const char *mnemonic = strsep(&operands, "\t");

	for (char *character = operands; character && *character; character++)
		if (*character == '\t' || *character == '\n')
			*character = ' ';
	snprintf(instruction.text, sizeof(instruction.text), operands ? "%-7s %s" : "%s", mnemonic,
		 operands);
	instruction.target = disassembler->branch_target;
	format_target_as_hex(&instruction);
	return instruction;
}
