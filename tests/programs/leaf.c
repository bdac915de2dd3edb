/* Spins in a leaf function, which needs no stack frame. */
#include "spin.h"

static NOIPA void leaf(void)
{
	for (long i = 0; i < 500000; i++)
		__asm__ volatile("");
}

static NOIPA void caller(void)
{
	FOR_US(RUN_US) {
		leaf();
	}
}

int main(void)
{
	caller();
	return 0;
}
