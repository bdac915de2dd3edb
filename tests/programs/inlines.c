/* Spins below inlined functions, both at a call site and at the leaf. */
#include "spin.h"

static INLINE void inlined_d(void)
{
	BUSY_LOOP(RUN_US);
}

static INLINE void inlined_c(void)
{
	inlined_d();
}

static NOIPA void real_leaf(void)
{
	inlined_c();
}

static INLINE void inlined_b(void)
{
	real_leaf();
}

static INLINE void inlined_a(void)
{
	inlined_b();
}

static NOIPA void outer(void)
{
	inlined_a();
}

int main(void)
{
	outer();
	return 0;
}
