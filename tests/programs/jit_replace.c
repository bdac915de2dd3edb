/*
 * usage: jit_replace map|dump. Runs x86-64 JIT code at one address under two successive symbols,
 * which it writes to a perf map or a jitdump file. Prints the path of the perf map.
 */
#include <string.h>

#include "jit_loop.h"
#include "spin.h"

static NOIPA void run_old_code(void (*code)(long))
{
	FOR_US(RUN_US)
		code(1000000);
}

static NOIPA void run_new_code(void (*code)(long))
{
	FOR_US(RUN_US)
		code(1000001);
}

int main(int argc, char **argv)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool is_jitdump = argc > 1 && strcmp(argv[1], "dump") == 0;
	FILE *symbols = open_symbol_file(is_jitdump);

	if (code == MAP_FAILED || !symbols)
		err(1, "cannot create the code or its symbol file");
	write_symbol(symbols, is_jitdump, code, "old_jit");
	fflush(symbols);
	memcpy(code, loop_code, sizeof(loop_code));
	if (mprotect(code, 4096, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	run_old_code((void (*)(long))code);
	/* A perf map has no timestamps, so sonde uses the time at which it reads each line. */
	usleep(600000);
	write_symbol(symbols, is_jitdump, code, "new_jit");
	fflush(symbols);
	run_new_code((void (*)(long))code);
	return fclose(symbols) != 0;
}
