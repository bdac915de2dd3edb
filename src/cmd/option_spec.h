/*
 * The rows of an option table. A command builds an array of OPTION_*() rows on its stack, which is
 * also the source of its --help text and man page. Options that several commands share are macros
 * that expand to rows, such as INPUT_OPTIONS().
 */
#pragma once

#include "base/string.h"

struct option_spec {
	const char *name;
	char short_name;	/* 0 if the option has only a long name */
	const char *value_name; /* such as "FILE"; nullptr for a flag */
	const char *help;

	/* Exactly one of these targets is set. Its initial value is the option's default. */
	bool *flag;
	const char **string;
	string_ref_vec *list; /* gains an item for each occurrence; the caller frees it */
	uint64_t *number;
	uint64_t *duration_ns; /* accepts the suffixes ns, us, ms, s, m and h */
	uint64_t *size_bytes;  /* accepts the suffixes B, K, M and G */
	int *choice_index;     /* receives an index into `choices` */

	/* The inclusive range of a number, duration or size. A `max` of 0 means no upper bound. */
	uint64_t min, max;
	/*
	 * The nanoseconds or bytes that a value without a suffix counts. 0 selects seconds or
	 * bytes.
	 */
	uint64_t default_unit;
	/* If nonzero, the argument "-1" is accepted and stores this value. */
	uint64_t minus_one_value;
	/* Operands that match this extended glob are appended to `list` too. */
	const char *operand_pattern;
	const char *const *choices; /* terminated by nullptr */
};

/*
 * Each OPTION_*() macro takes the long name, the short name, the value's name (except for a flag),
 * the help text and the target. Designated initializers for other members may follow the target.
 */
#define OPTION_ROW(long_name, letter, value, text, ...) \
	{ .name = (long_name),                          \
	  .short_name = (letter),                       \
	  .value_name = (value),                        \
	  .help = (text),                               \
	  __VA_ARGS__ }
// clang-format off
#define OPTION_FLAG(name, letter, help, target) OPTION_ROW(name, letter, nullptr, help, .flag = (target))
#define OPTION_STRING(name, letter, value, help, ...) OPTION_ROW(name, letter, value, help, .string = __VA_ARGS__)
#define OPTION_LIST(name, letter, value, help, ...) OPTION_ROW(name, letter, value, help, .list = __VA_ARGS__)
#define OPTION_NUMBER(name, letter, value, help, ...) OPTION_ROW(name, letter, value, help, .number = __VA_ARGS__)
#define OPTION_DURATION(name, letter, value, help, ...) OPTION_ROW(name, letter, value, help, .duration_ns = __VA_ARGS__)
#define OPTION_SIZE(name, letter, value, help, ...) OPTION_ROW(name, letter, value, help, .size_bytes = __VA_ARGS__)
#define OPTION_CHOICE(name, letter, value, help, ...) OPTION_ROW(name, letter, value, help, .choice_index = __VA_ARGS__)
// clang-format on
