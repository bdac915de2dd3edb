/* Builds small profiles for tests from textual stacks. */
#pragma once

#include "profile/profile.h"

/* Creates a profile with one cpu-clock event and the images that the enum below lists. */
struct profile *test_profile_create(void);
enum { TEST_IMAGE_PROGRAM = 1, TEST_IMAGE_LIBRARY, TEST_IMAGE_KERNEL, TEST_IMAGE_JIT };

/* Adds a location in `function`, which gets the name `name`, and returns its id. */
uint32_t test_profile_add_location(struct profile *profile, struct function function,
				   const char *name);

/*
 * Interns a stack and returns its id. `frames_text` lists the frames from root to leaf, separated
 * by spaces, and each gets a new address. "a/b" is b inlined into a. A frame is in
 * TEST_IMAGE_PROGRAM unless it starts with the digit of another image id.
 */
uint32_t test_profile_add_stack(struct profile *profile, enum stack_termination termination,
				const char *frames_text);

/* Adds `count` samples of `stack`, each of `weight`, in a new thread named `comm`. */
void test_profile_add_samples(struct profile *profile, const char *comm, uint32_t stack,
			      size_t count, uint64_t weight);
