/* Copies the vDSO, an ELF image that has no file, into a memfd. */
#pragma once

#include <stdint.h>

/* Returns a memfd with the vDSO of this process, or -1. */
int vdso_open_host(void);

/* Returns a memfd with the vDSO that process `pid` has mapped at `address`, or -1. */
int vdso_open_process(uint32_t pid, uint64_t address, uint64_t size_bytes);
