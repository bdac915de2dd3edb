/* Reads a secret from standard input, and spins below a frame that is filled with copies of it. */
#include <stdio.h>
#include <string.h>

#include "spin.h"

enum { SECRET_SIZE = 16, COPY_COUNT = 64 };

static NOIPA int hold_secret(void)
{
	char copies[COPY_COUNT][SECRET_SIZE];

	if (fread(copies[0], SECRET_SIZE, 1, stdin) != 1)
		return 1;
	for (int i = 1; i < COPY_COUNT; i++)
		memcpy(copies[i], copies[0], SECRET_SIZE);
	ESCAPE(copies);
	spin(RUN_US);
	return 0;
}

int main(void)
{
	return hold_secret();
}
