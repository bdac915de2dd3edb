/* The interface between ksym.bpf.c and its caller, symbolize/kernel_bpf.c. */
#pragma once

#include <linux/types.h>

struct ksym_request {
	/* The input: a kernel address. */
	__u64 address;
	/* The output: the string "NAME+0xOFFSET/0xSIZE", followed by " [MODULE]" for a module. */
	__u64 symbol_text[56];
};
