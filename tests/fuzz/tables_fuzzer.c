/* Fuzzes the parsers of SFrame and of Go's pclntab. */
#include "fuzz/fuzz.h"
#include "image/sframe.h"
#include "symbolize/go_symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct sframe sframe = sframe_parse(data, size, 0x2000);
	struct cursor bytes = cursor_create(data, size, false);
	struct gopclntab gopclntab = gopclntab_parse(bytes, 0, bytes);
	struct symbol_lookup lookup = {};
	uint64_t end;

	for (uint32_t index = 0; index < MIN(sframe.function_count, 16); index++)
		for (uint64_t offset = 0; offset < 64; offset += 5)
			sframe_get_rule(&sframe, sframe_get_function(&sframe, index).start + offset,
					&end);
	for (uint64_t address = 0; gopclntab.function_count && address < 1024; address += 13) {
		symbol_lookup_reset(&lookup, SYMBOL_STATUS_NO_FUNCTION, address);
		go_symbols_lookup(&gopclntab, address, RESOLVE_LINES, &lookup);
		gopclntab_get_rule(&gopclntab, &arch_x86_64, address, address % 2);
	}
	vec_free(&lookup.inlined_frames);
	return 0;
}
