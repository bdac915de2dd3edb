/* Forks 1,000 processes that each spin for 0.5 ms. The parent spins for the same total time. */
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { PROCESS_COUNT = 1000, WORK_US = 500 };

static NOIPA void short_work(void)
{
	spin(WORK_US);
}

static NOIPA void long_work(void)
{
	spin(WORK_US);
}

int main(void)
{
	for (int i = 0; i < PROCESS_COUNT; i++) {
		if (fork() == 0) {
			short_work();
			_exit(0);
		}
		wait(NULL);
		long_work();
	}
	return 0;
}
