/* Spins in the function named by -DSTAGE, then executes the command in its arguments, if any. */
#include <unistd.h>

#include "spin.h"

static NOIPA void STAGE(void)
{
	spin(RUN_US / 2);
}

int main(int argc, char **argv)
{
	STAGE();
	return argc > 1 && execv(argv[1], argv + 1);
}
