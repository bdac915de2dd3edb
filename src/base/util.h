/* Macros and constants that all directories use. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CLAMP(value, low, high) MIN(MAX(value, low), high)
#define BIT(index) (UINT64_C(1) << (index))
#define ALIGN_UP(value, power_of_two) \
	(((value) + (power_of_two) - 1) & ~((uint64_t)(power_of_two) - 1))

/* Returns `minuend - subtrahend`, or 0 if that would be negative. */
static inline uint64_t saturating_sub(uint64_t minuend, uint64_t subtrahend)
{
	return minuend - MIN(minuend, subtrahend);
}

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(index) __attribute__((format(printf, (index), (index) + 1)))

/* Calls `function` with the variable's address when the variable leaves its scope. */
#define AUTO(function) __attribute__((cleanup(function)))

constexpr uint64_t KIB = 1024;
constexpr uint64_t MIB = 1024 * KIB;
constexpr uint64_t GIB = 1024 * MIB;
constexpr uint64_t NS_PER_US = 1000;
constexpr uint64_t NS_PER_MS = 1000000;
constexpr uint64_t NS_PER_S = 1000000000;

/* The invalid value of the 32-bit ids that index the tables. */
constexpr uint32_t NO_ID = UINT32_MAX;
