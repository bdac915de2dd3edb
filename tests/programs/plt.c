/* Calls an empty function of plt_library.c in a loop, so that many samples hit its PLT stub. */
#include "spin.h"

void before(void), tiny(void), after(void);

static NOIPA void call_loop(void)
{
	FOR_US(RUN_US)
		for (int i = 0; i < 100000; i++)
			tiny();
}

int main(void)
{
	/* The extra stubs expose a symbol read from the wrong PLT slot. */
	before();
	call_loop();
	after();
	return 0;
}
