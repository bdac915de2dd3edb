/* Bit arithmetic, including replacements for <stdbit.h>, which glibc 2.36 does not have. */
#pragma once

#include <stdint.h>

/* Returns the number of bits that `value` needs, which is 0 for 0. */
static inline unsigned bits_get_width(uint64_t value)
{
	return 64 - __builtin_clzg(value, 64);
}

/* Returns the largest power of two that is at most `value`, which must not be 0. */
static inline uint64_t bits_round_down_to_power_of_two(uint64_t value)
{
	return UINT64_C(1) << (63 - __builtin_clzg(value));
}

/* Returns the index of the lowest set bit of `value`, which must not be 0. */
static inline unsigned bits_count_trailing_zeros(uint64_t value)
{
	return __builtin_ctzg(value);
}

/* Combines two 32-bit values into one 64-bit key. */
static inline uint64_t bits_pack_u32_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}
