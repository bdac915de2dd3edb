/* Parses and searches lists of integers. */
#include "event/int_vec.h"

#include "base/number_set.h"

/* The kernel's PID_MAX_LIMIT, which bounds the values and the length of a list. */
constexpr size_t MAX_LIST_VALUE = 1 << 22;

struct error *int_vec_parse(const char *text, int_vec *ret)
{
	AUTO_VEC(number_set) ranges = {};
	int_vec numbers = {};

	TRY(number_set_parse(&ranges, text));
	vec_foreach(range, &ranges) {
		if (range->last > MAX_LIST_VALUE || numbers.count > MAX_LIST_VALUE) {
			vec_free(&numbers);
			return error_create("a value or the length of the list '%s' exceeds %zu",
					    text, MAX_LIST_VALUE);
		}
		for (uint64_t number = range->first; number <= range->last; number++)
			vec_push(&numbers, number);
	}
	*ret = numbers;
	return nullptr;
}

bool int_vec_contains(const int_vec *numbers, int value)
{
	vec_foreach(number, numbers)
		if (*number == value)
			return true;
	return false;
}
