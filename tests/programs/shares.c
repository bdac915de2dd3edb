/* Spends 75% of its CPU time below the recursive `heavy`, and 25% in `light`. */
#include "spin.h"

static NOIPA void heavy(int depth)
{
	if (depth > 1)
		heavy(depth - 1);
	else
		spin(RUN_US * 3 / 4);
}

static NOIPA void light(void)
{
	BUSY_LOOP(RUN_US / 4);
}

int main(void)
{
	heavy(3);
	light();
	return 0;
}
