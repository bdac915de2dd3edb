/*
 * Prints "NAME ADDRESS" for positions in a small call graph. A test builds the samples of a precise
 * event from them. A name that ends in _return is the return address of the call that it names.
 */
#include <stdio.h>

#include "spin.h"

static NOIPA void print_position(const char *name)
{
	printf("%s %p\n", name, __builtin_return_address(0));
}

static INLINE void print_return_address(const char *name)
{
	printf("%s %p\n", name, __builtin_return_address(0));
}

static NOIPA void callee(void)
{
	print_position("callee");
	print_position("callee_later");
	print_return_address("callee_return");
}

static NOIPA void sibling(void)
{
	print_position("sibling");
}

static NOIPA void caller(void)
{
	print_position("caller");
	callee();
	print_position("caller_later");
	print_return_address("caller_return");
}

int main(void)
{
	sibling();
	caller();
	return 0;
}
