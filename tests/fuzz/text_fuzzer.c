/* Fuzzes the readers of `perf script` text and folded stacks. */
#include "fuzz/fuzz.h"
#include "import/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (perf_script_detect(data, size))
		fuzz_run_reader(perf_script_import, data, size);
	if (folded_detect(data, size))
		fuzz_run_reader(folded_import, data, size);
	return 0;
}
