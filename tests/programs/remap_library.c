/*
 * usage: remap_library FIRST SECOND. Spins in the library FIRST, reads a line from standard input,
 * and spins in SECOND at the same address. In between, it creates enough mappings to overflow any
 * ring buffer.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

#include "spin.h"

static NOIPA void call_library(void *library)
{
	((void (*)(long))dlsym(library, "work"))(RUN_US);
}

static NOIPA void before_remap(void *library)
{
	call_library(library);
}

static NOIPA void after_remap(void *library)
{
	call_library(library);
}

static void wait_for_line(const char *state)
{
	puts(state);
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW) : NULL;

	if (!library)
		return 2;
	before_remap(library);
	wait_for_line("ready");
	for (int i = 0; i < 20000; i++)
		munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
	dlclose(library);
	library = dlopen(argv[2], RTLD_NOW);
	after_remap(library);
	wait_for_line("remapped");
	after_remap(library);
	after_remap(library);
	return 0;
}
