/* Hash functions for in-memory tables. Their values are never stored in a file. */
#pragma once

#include "base/bits.h"
#include "base/util.h"

static inline uint64_t hash_from_u64(uint64_t value)
{
	value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
	value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
	return value ^ value >> 32;
}

static inline uint64_t hash_from_pair(uint64_t first, uint64_t second)
{
	return hash_from_u64(first * 0x9e3779b97f4a7c15 + second);
}

uint64_t hash_from_bytes(const void *bytes, size_t size);
