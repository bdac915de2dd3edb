/* The kinds of image and the outcomes of symbolization that a profile stores. */
#pragma once

/* The values are part of the .sonde file format: never change or reuse one. */
enum image_kind {
	IMAGE_NONE = 0, /* for addresses outside every image */
	IMAGE_ELF = 1,
	IMAGE_KERNEL = 2,
	IMAGE_JIT = 3,
	IMAGE_KIND_COUNT,
};

/*
 * The outcome of looking up the function at an address.
 * The values are part of the .sonde file format: never change or reuse one.
 */
enum symbol_status {
	SYMBOL_STATUS_NAMED = 0,
	/* Debug information names the function, which has no start or size. */
	SYMBOL_STATUS_INLINED = 1,
	/* The function has no symbol, but the unwind tables give its bounds. */
	SYMBOL_STATUS_STRIPPED = 2,
	/* The address is in an image, but no symbol or FDE covers it. */
	SYMBOL_STATUS_NO_FUNCTION = 3,
	/* The ELF file, the kernel's symbols or the perf map is unavailable. */
	SYMBOL_STATUS_BINARY_MISSING = 4,
	/*
	 * The file is not the one that ran. In JIT code, the address was reused at an unknown time,
	 * and the name is a label that lists the candidates.
	 */
	SYMBOL_STATUS_BINARY_CHANGED = 5,
	SYMBOL_STATUS_UNMAPPED = 6,
	SYMBOL_STATUS_INVALID = 7,
	SYMBOL_STATUS_COUNT,
};
