/* Helpers for all unit tests: cmocka, a seeded random generator and temporary directories. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **)

/* Fails the test with the message of `error` unless it is nullptr. */
void assert_ok(struct error *error);
/* Fails the test unless the message of `error` contains `expected_substring`. Frees `error`. */
void assert_error(struct error *error, const char *expected_substring);

/* Return the next pseudorandom number. The same initial state gives the same sequence. */
uint64_t random_get_u64(uint64_t *rng_state);
uint64_t random_get_below(uint64_t *rng_state, uint64_t limit);

/* Creates an empty temporary directory and returns its path. */
char *temp_directory_create(void);
/* Deletes `directory` recursively and frees the path. */
void temp_directory_remove(char *directory);
/* Runs a shell command in `directory`, and fails the test unless it exits with status 0. */
void temp_directory_run_command(const char *directory, const char *format, ...) PRINTF_LIKE(2);
