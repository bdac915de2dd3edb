/* Spins in x86-64 JIT code that is listed in a perf map. Prints the path of the map. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

enum { HOT_OFFSET = 32 };

static const unsigned char outer_block[] = {
	0x55,				  /* push %rbp */
	0x48, 0x89,	      0xe5,	  /* mov %rsp, %rbp */
	0xe8, HOT_OFFSET - 9, 0,    0, 0, /* call hot_loop */
	0x5d,				  /* pop %rbp */
	0xc3,				  /* ret */
};

static const unsigned char hot_loop[] = {
	0x55,		  /* push %rbp */
	0x48, 0x89, 0xe5, /* mov %rsp, %rbp */
	0x48, 0xff, 0xcf, /* 1: dec %rdi */
	0x75, 0xfb,	  /* jnz 1b */
	0x5d,		  /* pop %rbp */
	0xc3,		  /* ret */
};

static int write_perf_map(const char *code)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map_file = fopen(path, "w");

	if (!map_file)
		return -1;
	fprintf(map_file, "%p %#zx script outer block\n", code, sizeof(outer_block));
	fprintf(map_file, "%p %#zx script hot loop\n", code + HOT_OFFSET, sizeof(hot_loop));
	puts(path);
	return fclose(map_file);
}

static NOIPA void enter_jit(void (*code)(long))
{
	FOR_US(RUN_US)
		code(1000000);
}

int main(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		return 1;
	memcpy(code, outer_block, sizeof(outer_block));
	memcpy(code + HOT_OFFSET, hot_loop, sizeof(hot_loop));
	if (mprotect(code, 4096, PROT_READ | PROT_EXEC) || write_perf_map(code))
		return 1;
	enter_jit((void (*)(long))code);
	return 0;
}
