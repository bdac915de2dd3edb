/* usage: recursion DEPTH. Spins below DEPTH frames of one function. */
#include "parse.h"
#include "spin.h"

static NOIPA void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		spin(RUN_US);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	descend(parse_count(argv[1]));
	return 0;
}
