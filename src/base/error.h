/*
 * The error convention: a function that can fail returns `struct error *`, which is nullptr on
 * success. Otherwise the caller owns the error.
 */
#pragma once

#include "base/util.h"

struct error {
	int errno_value; /* 0 unless a system call failed */
	char *message;
};

[[nodiscard]] struct error *error_create(const char *format, ...) PRINTF_LIKE(1);
/* Creates an error whose message ends in ": " and strerror(errno_value). */
[[nodiscard]] struct error *error_from_errno(int errno_value, const char *format, ...)
	PRINTF_LIKE(2);
/* Prepends the formatted context and ": " to the message of `error`, which may be nullptr. */
[[nodiscard]] struct error *error_wrap(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_free(struct error *error);

/* Evaluates `call`, and returns its error, if any, from the calling function. */
#define TRY(call)                              \
	do {                                   \
		struct error *error_ = (call); \
		if (error_)                    \
			return error_;         \
	} while (0)
