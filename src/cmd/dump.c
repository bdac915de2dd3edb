/* `sonde dump`: prints the raw records of a perf.data file. */
#include "cmd/input.h"
#include "report/dump_view.h"

static struct error *dump_records(const struct input *input)
{
	AUTO(perf_data_header_free) struct perf_data_header header = {};
	struct dump *view = dump_create(stdout, &header);
	struct error *error = input_read_records(input, &header, dump_get_handler(view));

	if (!error)
		dump_print_summary(view);
	dump_destroy(view);
	return error;
}

static int run_dump(int argc, char **argv)
{
	const char *path = "perf.data";
	const struct option_spec specs[] = {
		OPTION_STRING("input", 'i', "FILE",
			      "Read FILE, or standard input for - (default: perf.data)", &path),
		{},
	};

	options_parse(&command_dump, specs, argc, argv);

	const struct input input = { .paths = { .items = &path, .count = 1 } };
	return command_report_error(dump_records(&input));
}

const struct command command_dump = {
	.name = "dump",
	.summary = "Print the raw records of a perf.data file",
	.examples = "  sonde dump | less\n"
		    "  perf record -o - -- CMD | sonde dump -i -",
	.run = run_dump,
};
