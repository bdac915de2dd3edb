/*
 * fixed_work A B C: three functions with the same code do work in that proportion, about 0.1 s for
 * a sum of 100. They are called in random order, so that samples are independent.
 */
#include <stdlib.h>
#include <unistd.h>

constexpr int CALLS_PER_UNIT = 100;
constexpr int STEPS_PER_CALL = 12000;

#define DEFINE_WORKER(name)                                                   \
	static __attribute__((noipa, aligned(64))) void name(unsigned long x) \
	{                                                                     \
		for (int step = 0; step < STEPS_PER_CALL; step++) {           \
			x *= x;                                               \
			__asm__ volatile("" : "+r"(x));                       \
		}                                                             \
	}

DEFINE_WORKER(part_a)
DEFINE_WORKER(part_b)
DEFINE_WORKER(part_c)

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	long a = strtol(argv[1], nullptr, 10), b = strtol(argv[2], nullptr, 10);
	long sum = a + b + strtol(argv[3], nullptr, 10);

	srandom(getpid());
	for (long iteration = 0; iteration < sum * CALLS_PER_UNIT; iteration++) {
		long random_value = random() % sum;

		if (random_value < a)
			part_a(iteration);
		else if (random_value < a + b)
			part_b(iteration);
		else
			part_c(iteration);
	}
	return 0;
}
