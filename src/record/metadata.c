/* Builds the header strings and the event list of a live profile. */
#include "record/metadata.h"

#include <argz.h>
#include <sys/utsname.h>

#include "base/file.h"

static const char *get_stack_source_name(const struct sampler *sampler)
{
	if (sampler->bpf_sampler)
		return "BPF stack copies";
	if (sampler->attr.sample_type & PERF_SAMPLE_STACK_USER)
		return "kernel stack copies";
	return sampler->attr.sample_type & PERF_SAMPLE_CALLCHAIN ? "frame pointers" : "no stacks";
}

static char *format_tasks(const char *id_kind, const int_vec *ids)
{
	/* The arguments are separated by NUL, so this string is only argv[0]. */
	AUTO_FREE char *program = file_read_text("/proc/%d/cmdline", ids->items[0]);

	return xasprintf("%s (%s %d%s)", program ?: "", id_kind, ids->items[0],
			 ids->count > 1 ? " and others" : "");
}

static char *format_command_line(char **command)
{
	char *command_line = nullptr;
	size_t size;

	if (argz_create(command, &command_line, &size) == 0)
		argz_stringify(command_line, size, ' ');
	return check_allocation(command_line);
}

/* The caller frees the result. */
static char *format_target(const struct target *target, char **command)
{
	if (target->pids.count)
		return format_tasks("pid", &target->pids);
	if (target->tids.count)
		return format_tasks("tid", &target->tids);
	if (target->cgroup)
		return xasprintf("cgroup %s", target->cgroup);
	if (target->system_wide)
		return xstrdup("the whole system");
	return format_command_line(command);
}

/* Adds "blocked" and "runnable", which have the unit and period of the first event. */
static void add_off_cpu_events(struct profile *profile)
{
	struct profile_event event = profile->events.items[0];

	profile->events.items[0].flags |= PROFILE_EVENT_FLAG_DEFAULT;
	event.flags |= PROFILE_EVENT_FLAG_OFF_CPU;
	event.name = "blocked";
	profile_add_event(profile, event);
	event.name = "runnable";
	profile_add_event(profile, event);
}

void metadata_add_to_profile(struct profile *profile, const struct capture *capture,
			     const struct target *target, char **command)
{
	AUTO_FREE char *source = xasprintf("sonde " SONDE_VERSION ", %s",
					   get_stack_source_name(&capture->samplers[0]));
	AUTO_FREE char *target_description = format_target(target, command);
	struct utsname system;

	if (uname(&system) == 0) {
		profile->header[HEADER_ARCH] = profile_intern_string(profile, system.machine);
		profile->header[HEADER_HOST] = profile_intern_string(profile, system.nodename);
		profile->header[HEADER_KERNEL] = profile_intern_string(profile, system.release);
	}
	profile->header[HEADER_COMMAND] = profile_intern_string(profile, target_description);
	profile->header[HEADER_SOURCE] = profile_intern_string(profile, source);

	for (size_t i = 0; i < capture->sampler_count; i++)
		profile_add_event(profile, sampler_get_profile_event(&capture->samplers[i]));
	if (capture->records_off_cpu)
		add_off_cpu_events(profile);
}
