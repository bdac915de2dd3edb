/* usage: uninitialized write|branch. Uses an uninitialized heap byte, for Valgrind to report. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	char *volatile buffer = malloc(1);

	if (argc != 2 || !buffer)
		return 2;
	if (strcmp(argv[1], "write") == 0)
		return write(STDOUT_FILENO, buffer, 1) != 1;
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Branch): Valgrind must report this. */
	if (*buffer)
		getpid();
	return 0;
}
