/* Spins equally long in a parent and in a forked child that does not call exec. */
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static NOIPA void in_child(void)
{
	spin(RUN_US / 2);
}

static NOIPA void in_parent(void)
{
	spin(RUN_US / 2);
}

int main(void)
{
	if (fork() == 0) {
		in_child();
		return 0;
	}
	in_parent();
	return wait(NULL) < 0;
}
