/* Spends nearly all its time in the kernel. */
#include <sys/random.h>

#include "spin.h"

static NOIPA int read_random(void)
{
	char bytes[16384];

	FOR_US(RUN_US)
		if (getrandom(bytes, sizeof(bytes), 0) < 0)
			return 1;
	return 0;
}

int main(void)
{
	return read_random();
}
