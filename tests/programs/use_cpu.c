/* usage: use_cpu MILLISECONDS. Uses that much CPU time in user mode. */
#include "parse.h"
#include "spin.h"

int main(int, char **argv)
{
	spin(1000 * parse_count(argv[1]));
	return 0;
}
