/* An x86-64 loop for use as JIT code, and the writer of its perf map or jitdump file. */
#pragma once

#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const char loop_code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";

/* A JIT_CODE_LOAD record of the jitdump format, without the machine code. */
struct code_load_record {
	uint32_t type, size;
	uint64_t timestamp_ns;
	uint32_t pid, tid;
	uint64_t vma, code_address, code_size, code_index;
	char name[16];
};

/* Prints the path of the perf map, and returns a fully buffered stream, or NULL. */
static FILE *open_symbol_file(bool is_jitdump)
{
	const uint32_t header[10] = { 0x4A695444, 1, sizeof(header) };
	char map_path[64];

	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());
	puts(map_path);
	if (!is_jitdump)
		return fopen(map_path, "w");

	FILE *dump = fopen("jit-1.dump", "w+");
	if (!dump || fwrite(header, sizeof(header), 1, dump) != 1 ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		err(1, "cannot create jit-1.dump");
	return dump;
}

static void write_symbol(FILE *symbols, bool is_jitdump, const char *code, const char *name)
{
	struct timespec now;

	if (!is_jitdump) {
		fprintf(symbols, "%p %zx %s\n", code, sizeof(loop_code), name);
		return;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t timestamp_ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
	struct code_load_record record = {
		.size = sizeof(record),
		.timestamp_ns = timestamp_ns,
		.code_address = (uintptr_t)code,
		.code_size = sizeof(loop_code),
		.code_index = timestamp_ns,
	};
	snprintf(record.name, sizeof(record.name), "%s", name);
	fwrite(&record, sizeof(record), 1, symbols);
}
