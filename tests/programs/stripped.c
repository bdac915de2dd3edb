/* Spins in static functions that follow an exported one. Tests strip their symbols. */
#include "spin.h"

/* Never called. This is the last dynamic symbol before the two static functions. */
NOIPA void exported_unused(void)
{
}

static NOIPA void hidden_leaf(void)
{
	BUSY_LOOP(RUN_US);
}

static NOIPA void hidden_caller(void)
{
	hidden_leaf();
}

NOIPA void exported_entry(void)
{
	hidden_caller();
}

int main(void)
{
	exported_entry();
	return 0;
}
