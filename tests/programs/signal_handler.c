/* Spins in the handler of a signal that the first instruction of a function raises. */
#include <signal.h>
#include <unistd.h>

#include "spin.h"

static NOIPA void on_signal(int signal_number)
{
	(void)signal_number;
	spin(RUN_US);
	_exit(0);
}

/* Never called. Ends one byte before the interrupted instruction. */
NOIPA void preceding_function(void)
{
}

static NOIPA void interrupted(void)
{
#ifdef __x86_64__
	__asm__ volatile("ud2");
#else
	__asm__ volatile(".long 0");
#endif
}

static NOIPA void outer(void)
{
	interrupted();
}

int main(void)
{
	signal(SIGILL, on_signal);
	outer();
	return 1;
}
