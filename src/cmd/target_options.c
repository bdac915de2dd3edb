/* Converts the target options to a `struct target`. */
#include "cmd/target_options.h"

static int_vec parse_number_list(const struct command *command, const char *option,
				 const char *text)
{
	int_vec numbers = {};
	struct error *error = text ? int_vec_parse(text, &numbers) : nullptr;

	if (error)
		exit_with_usage_error(command, "%s takes comma-separated numbers, not '%s': %s",
				      option, text, error->message);
	return numbers;
}

struct target target_options_parse(const struct command *command,
				   const struct target_options *options, char **operands)
{
	bool has_tasks = options->pids || options->tids;
	bool has_cpu_scope = options->cgroup || options->system_wide;
	bool has_target = has_tasks || has_cpu_scope;

	if ((options->pids && options->tids) || (has_tasks && has_cpu_scope))
		exit_with_usage_error(command, "give only one of -p, -t, and -a or --cgroup");
	if (!has_target && !options->cpus && !*operands)
		exit_with_usage_error(
			command, "name a command to run, or a target with -p, -t, -a or --cgroup");
	return (struct target){
		.pids = parse_number_list(command, "-p", options->pids),
		.tids = parse_number_list(command, "-t", options->tids),
		.cpus = parse_number_list(command, "-C", options->cpus),
		.cgroup = options->cgroup,
		.system_wide = options->system_wide || (options->cpus && !has_target),
	};
}
