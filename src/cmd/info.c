/* `sonde info`: prints a profile's metadata and quality. */
#include "cmd/input.h"
#include "report/info_view.h"

static struct error *print_profile_info(const struct input *input, bool json)
{
	AUTO_PROFILE struct profile *profile = profile_create();

	TRY(input_load(input, profile));
	if (json)
		info_print_json(stdout, profile);
	else
		info_print(stdout, profile);
	return nullptr;
}

static int run_info(int argc, char **argv)
{
	AUTO_INPUT struct input input = { .no_inline = true };
	bool json = false;
	const struct option_spec specs[] = {
		INPUT_OPTIONS(&input),
		OPTION_FLAG("json", 0, "Print JSON", &json),
		{},
	};

	options_parse(&command_info, specs, argc, argv);
	return command_report_error(print_profile_info(&input, json));
}

const struct command command_info = {
	.name = "info",
	.summary = "Show a profile's metadata, lost samples and quality",
	.examples = "  sonde info\n"
		    "  sonde info -i old.sonde --json",
	.run = run_info,
};
