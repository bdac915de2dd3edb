/* Lists of CPU numbers, process ids or file descriptors. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef VEC(int) int_vec;

/* Parses a list such as "0-3,8" into `*ret`, which the caller frees. */
[[nodiscard]] struct error *int_vec_parse(const char *text, int_vec *ret);

bool int_vec_contains(const int_vec *numbers, int value);
