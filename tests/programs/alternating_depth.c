/*
 * usage: alternating_depth DEPTH_KIB DURATION_MS. Spins alternately below a deep stack and a
 * shallow one.
 */
#include <string.h>

#include "parse.h"
#include "spin.h"

enum { PHASE_US = 50000 };

static NOIPA void shallow(void)
{
	BUSY_LOOP(PHASE_US);
}

static NOIPA void deep(long depth_kib)
{
	char padding[1000];

	memset(padding, 1, sizeof(padding));
	ESCAPE(padding);
	if (depth_kib > 1)
		deep(depth_kib - 1);
	else
		BUSY_LOOP(PHASE_US);
	ESCAPE(padding);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	FOR_US(1000L * parse_count(argv[2])) {
		deep(parse_count(argv[1]));
		shallow();
	}
	return 0;
}
