/* Spins in the vDSO, which has no backing file. */
#include "spin.h"

static NOIPA void poll_clock(void)
{
	struct timespec now;

	FOR_US(RUN_US)
		for (int i = 0; i < 20000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(void)
{
	poll_clock();
	return 0;
}
