/* Fuzzes the pprof reader. */
#include "fuzz/fuzz.h"
#include "import/readers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (pprof_detect(data, size))
		fuzz_run_reader(pprof_import, data, size);
	return 0;
}
