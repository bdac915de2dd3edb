/* Spins in cpu_us, whose clock the vDSO reads with a system call. */
#include "spin.h"

int main(void)
{
	FOR_US(RUN_US) {
	}
	return 0;
}
