/* Spins below invalid return addresses in an intact frame-pointer chain or back chain. */
#include <stdint.h>
#include <unistd.h>

#include "spin.h"

#ifdef __s390x__
enum { RETURN_SLOT = 14 };
#else
enum { RETURN_SLOT = 1 };
#endif

/* Preserves the saved frame pointer or back chain. The function must never return. */
#define SET_RETURN_ADDRESS(value) \
	(((volatile uintptr_t *)__builtin_frame_address(0))[RETURN_SLOT] = (value))

/* The return address into this function is overwritten, so it cannot appear in the stack. */
static NOIPA void erased(void (*next)(void))
{
	next();
}

static NOIPA void holds_all_ones(void)
{
	SET_RETURN_ADDRESS(UINTPTR_MAX);
	spin(RUN_US);
	_exit(0);
}

static NOIPA void holds_unmapped(void)
{
	SET_RETURN_ADDRESS(0xdeaddeaf);
	erased(holds_all_ones);
}

static NOIPA void holds_zero(void)
{
	SET_RETURN_ADDRESS(0);
	erased(holds_unmapped);
}

static NOIPA void outer(void)
{
	erased(holds_zero);
}

int main(void)
{
	outer();
	return 1;
}
