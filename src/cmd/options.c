/* Parses command lines with argp, and validates the values of options. */
#include "cmd/options.h"

#include <argp.h>
#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

#include "base/log.h"
#include "cmd/help_markdown.h"

/* argp keys above the range of characters identify options that have no short name. */
constexpr int FIRST_LONG_KEY = 256;

struct option_parser {
	const struct command *command;
	const struct option_spec *specs;
};

struct unit {
	const char *suffix;
	uint64_t scale;
};

struct quantity_syntax {
	const char *description;
	uint64_t default_unit;
	/* The units in descending order of scale, down to 1, followed by a zeroed row. */
	struct unit units[7];
};

static const struct quantity_syntax number_syntax = {
	.description = "an integer",
	.default_unit = 1,
	.units = { { "", 1 } },
};
static const struct quantity_syntax size_syntax = {
	.description = "a size such as 4096, 512K or 8M",
	.default_unit = 1,
	.units = { { "G", GIB }, { "M", MIB }, { "K", KIB }, { "B", 1 } },
};
static const struct quantity_syntax duration_syntax = {
	.description = "a duration such as 2.5, 500ms or 10m",
	.default_unit = NS_PER_S,
	.units = { { "h", 3600 * NS_PER_S },
		   { "m", 60 * NS_PER_S },
		   { "s", NS_PER_S },
		   { "ms", NS_PER_MS },
		   { "us", NS_PER_US },
		   { "ns", 1 } },
};

void exit_with_usage_error(const struct command *command, const char *format, ...)
{
	char *message = FORMAT_ARGUMENTS(format);

	log_error("%s\nTry 'sonde %s --help'.", message, command->name);
	free(message);
	/* _exit() skips the leak check, since callers still own their partly parsed options. */
	_exit(EXIT_USAGE);
}

double options_parse_percentage(const struct command *command, const char *option_name,
				const char *text, double min_percent, double max_percent)
{
	char *end;

	if (!text)
		return 0;

	double percent = strtod(text, &end);
	bool is_number = end != text && (*end == '\0' || strcmp(end, "%") == 0);
	bool is_in_range = percent >= min_percent && percent <= max_percent; /* false for NaN */

	if (!is_number || !is_in_range)
		exit_with_usage_error(command, "--%s takes a number from %g to %g, not '%s'",
				      option_name, min_percent, max_percent, text);
	return percent / 100;
}

/* Prints `bound` in the largest unit that divides it. `relation` is "at least" or "at most". */
[[noreturn]] static void exit_with_range_error(const struct option_parser *parser,
					       const struct option_spec *spec, const char *text,
					       const char *relation, uint64_t bound,
					       const struct unit *unit)
{
	while (bound % unit->scale)
		unit++;
	exit_with_usage_error(parser->command, "--%s must be %s %" PRIu64 "%s, not '%s'",
			      spec->name, relation, bound / unit->scale, unit->suffix, text);
}

/* Returns the scale of the unit named `suffix`, or 0 if `syntax` has no such unit. */
static uint64_t find_unit_scale(const struct option_spec *spec,
				const struct quantity_syntax *syntax, const char *suffix)
{
	if (!*suffix)
		return spec->default_unit ?: syntax->default_unit;
	for (const struct unit *unit = syntax->units; unit->suffix; unit++) {
		if (strcasecmp(unit->suffix, suffix) == 0)
			return unit->scale;
	}
	return 0;
}

static uint64_t parse_quantity(const struct option_parser *parser, const struct option_spec *spec,
			       const char *text, const struct quantity_syntax *syntax)
{
	if (spec->minus_one_value && strcmp(text, "-1") == 0)
		return spec->minus_one_value;

	char *suffix;
	long double value = strtold(text, &suffix);
	uint64_t scale = find_unit_scale(spec, syntax, suffix);
	uint64_t max = spec->max ?: UINT64_MAX;
	bool is_unsigned_number = (isdigit((unsigned char)*text) || *text == '.') && suffix != text;
	bool is_fraction_of_base_unit = scale == 1 && value != floorl(value);

	if (!is_unsigned_number || !scale || is_fraction_of_base_unit)
		exit_with_usage_error(parser->command, "--%s takes %s, not '%s'", spec->name,
				      syntax->description, text);
	value = roundl(value * scale);
	if (value < spec->min)
		exit_with_range_error(parser, spec, text, "at least", spec->min, syntax->units);
	if (value > max)
		exit_with_range_error(parser, spec, text, "at most", max, syntax->units);
	return value;
}

/* Returns the nullptr-terminated `choices`, joined by `separator`. The caller frees the result. */
static char *join_choices(const char *const *choices, const char *separator)
{
	byte_vec joined = {};

	for (const char *const *choice = choices; *choice; choice++)
		string_append_format(&joined, "%s%s", choice == choices ? "" : separator, *choice);
	vec_push(&joined, '\0');
	return (char *)joined.items;
}

static int parse_choice(const struct option_parser *parser, const struct option_spec *spec,
			const char *text)
{
	for (int index = 0; spec->choices[index]; index++) {
		if (strcmp(spec->choices[index], text) == 0)
			return index;
	}

	/* The shell completions in packaging/ read the choices from this message. */
	AUTO_FREE char *choices = join_choices(spec->choices, " | ");
	exit_with_usage_error(parser->command, "--%s takes %s, not '%s'", spec->name, choices,
			      text);
}

static void store_value(const struct option_parser *parser, const struct option_spec *spec,
			const char *text)
{
	if (spec->flag)
		*spec->flag = true;
	else if (spec->string)
		*spec->string = text;
	else if (spec->list)
		vec_push(spec->list, text);
	else if (spec->number)
		*spec->number = parse_quantity(parser, spec, text, &number_syntax);
	else if (spec->duration_ns)
		*spec->duration_ns = parse_quantity(parser, spec, text, &duration_syntax);
	else if (spec->size_bytes)
		*spec->size_bytes = parse_quantity(parser, spec, text, &size_syntax);
	else
		*spec->choice_index = parse_choice(parser, spec, text);
}

static int get_argp_key(const struct option_spec *specs, const struct option_spec *spec)
{
	return spec->short_name ?: FIRST_LONG_KEY + (int)(spec - specs);
}

static error_t handle_option(int key, char *text, struct argp_state *state)
{
	const struct option_parser *parser = state->input;

	for (const struct option_spec *spec = parser->specs; spec->name; spec++) {
		if (get_argp_key(parser->specs, spec) == key) {
			store_value(parser, spec, text);
			return 0;
		}
	}
	return ARGP_ERR_UNKNOWN;
}

/* Moves the operands that match `spec->operand_pattern` from `operands` to `spec->list`. */
static void move_matching_operands(const struct option_spec *spec, char **operands)
{
	char **next_operand = operands;

	for (; *operands; operands++) {
		if (fnmatch(spec->operand_pattern, *operands, FNM_EXTMATCH) == 0)
			vec_push(spec->list, *operands);
		else
			*next_operand++ = *operands;
	}
	*next_operand = nullptr;
}

char **options_parse(const struct command *command, const struct option_spec *specs, int argc,
		     char **argv)
{
	/* This is not an argp option, which would make abbreviations of other options ambiguous. */
	if (argc == 2 && strcmp(argv[1], HELP_MARKDOWN_ARGUMENT) == 0) {
		help_markdown_print_command(stdout, command, specs);
		exit(fflush(stdout) || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS);
	}

	AUTO_VEC(VEC(struct argp_option)) argp_options = {};
	AUTO_FREE char *program_name = xasprintf("sonde %s", command->name);
	AUTO_FREE char *help = xasprintf("%s.\vExamples:\n%s", command->summary, command->examples);
	char *command_name = argv[0];
	int first_operand_index;

	for (const struct option_spec *spec = specs; spec->name; spec++)
		vec_push(&argp_options, (struct argp_option){ .name = spec->name,
							      .key = get_argp_key(specs, spec),
							      .arg = spec->value_name,
							      .doc = spec->help });
	vec_push(&argp_options, (struct argp_option){});

	const struct argp argp = { .options = argp_options.items,
				   .parser = handle_option,
				   .args_doc = command->usage,
				   .doc = help };

	argp_err_exit_status = EXIT_USAGE;
	argv[0] = program_name; /* argp takes the program name in its messages from argv[0]. */
	argp_parse(&argp, argc, argv, command->runs_program ? ARGP_IN_ORDER : 0,
		   &first_operand_index, &(struct option_parser){ command, specs });
	argv[0] = command_name;
	for (const struct option_spec *spec = specs; spec->name; spec++)
		if (spec->operand_pattern)
			move_matching_operands(spec, argv + first_operand_index);
	if (!command->usage && argv[first_operand_index])
		exit_with_usage_error(command, "unexpected argument '%s'",
				      argv[first_operand_index]);
	return argv + first_operand_index;
}
