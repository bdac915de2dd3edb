/*
 * usage: jit_reuse map|dump FLUSH_MODE FUNCTION_COUNT RUN_US. Runs FUNCTION_COUNT x86-64 functions
 * at one address, each for RUN_US of CPU time. run_even() calls those named even_N, and run_odd()
 * those named odd_N. Prints the path of the perf map. FLUSH_MODE says when the entries are flushed:
 * "before" or "after" each function runs, before the "first" one only, or at "exit".
 */
#include <stdlib.h>
#include <string.h>

#include "jit_loop.h"
#include "parse.h"
#include "spin.h"

static NOIPA void run_even(void (*code)(long), long duration_us)
{
	FOR_US(duration_us)
		code(200000);
}

static NOIPA void run_odd(void (*code)(long), long duration_us)
{
	FOR_US(duration_us)
		code(200001);
}

int main(int, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool is_jitdump = strcmp(argv[1], "dump") == 0;
	const char *flush_mode = argv[2];
	FILE *symbols = open_symbol_file(is_jitdump);

	if (code == MAP_FAILED || !symbols)
		err(1, "cannot create the code or its symbol file");
	memcpy(code, loop_code, sizeof(loop_code));
	if (mprotect(code, 4096, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	for (int index = 0; index < parse_count(argv[3]); index++) {
		char name[16] = {};

		snprintf(name, sizeof(name), "%s_%d", index % 2 ? "odd" : "even", index);
		write_symbol(symbols, is_jitdump, code, name);
		if (strcmp(flush_mode, "before") == 0 ||
		    (strcmp(flush_mode, "first") == 0 && !index))
			fflush(symbols);
		(index % 2 ? run_odd : run_even)((void (*)(long))code, parse_count(argv[4]));
		if (strcmp(flush_mode, "after") == 0)
			fflush(symbols);
	}
	return fclose(symbols) != 0;
}
