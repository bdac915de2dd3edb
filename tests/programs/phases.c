/*
 * Spins in `before` until the file `switch` exists, and then in `after`. Writes to standard error
 * throughout.
 */
#include <stdio.h>
#include <unistd.h>

#include "spin.h"

static NOIPA void before(void)
{
	BUSY_LOOP(RUN_US / 10);
}

static NOIPA void after(void)
{
	BUSY_LOOP(RUN_US / 10);
}

int main(void)
{
	FOR_US(400 * RUN_US) {
		fputs("target output\n", stderr);
		if (access("switch", F_OK))
			before();
		else
			after();
	}
	return 0;
}
