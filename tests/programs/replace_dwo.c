/* A preloaded library that replaces a .dwo file with a FIFO at the moment when it is opened. */
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
int open(const char *path, int flags, ...)
{
	const char *suffix = strrchr(path, '.');
	va_list arguments;

	va_start(arguments);
	mode_t mode = va_arg(arguments, mode_t);
	va_end(arguments);
	if (suffix && strcmp(suffix, ".dwo") == 0 && unlink(path) == 0)
		mkfifo(path, 0600);
	return openat(AT_FDCWD, path, flags, mode);
}
