/*
 * Spins below a call that is its function's last instruction, so the return address is in the next
 * function.
 */
#include <stdlib.h>

#include "spin.h"

static NOIPA _Noreturn void spin_and_exit(void)
{
	BUSY_LOOP(RUN_US);
	exit(0);
}

static NOIPA void last_call(void)
{
	spin_and_exit();
}

int main(void)
{
	last_call();
}
