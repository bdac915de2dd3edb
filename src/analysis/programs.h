/* Infers the executable of each thread from its stacks, because recordings do not store it. */
#pragma once

#include "analysis/stack_weights.h"

/* Tests whether `image` is an executable: not a shared library, the kernel or JIT code. */
bool profile_image_is_program(const struct profile_image *image);

/* Returns the program image with the most self samples, or 0 if there is none. */
uint32_t programs_find_main(const struct profile *profile, const struct stack_weights *weights);

/* Returns the program image of each thread, or 0 if unknown. The caller frees the array. */
uint32_t *programs_find_by_thread(const struct profile *profile);
