/* usage: page_faults COUNT. Reads a line from standard input, then causes COUNT page faults. */
#include <stdio.h>
#include <sys/mman.h>

#include "parse.h"

int main(int argc, char **argv)
{
	volatile char *page =
		mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (argc != 2)
		return 2;
	puts("ready");
	fflush(stdout);
	getchar();
	for (long remaining = parse_count(argv[1]); remaining > 0; remaining--) {
		*page = 1;
		madvise((void *)page, 1, MADV_DONTNEED);
	}
	puts("done");
	return 0;
}
