/*
 * Finds the program in a command line whose words were joined with spaces. Its path may contain
 * spaces too, a wrapper such as perf may precede it, and a process may have rewritten its argv[0]
 * to hold all arguments. The program is therefore recognized by the profile's images and threads.
 */
#include "export/program_name.h"

#include <limits.h>
#include <regex.h>

#include "base/string.h"

constexpr char WHITESPACE[] = " \t\n\v\f\r";

/* The range of a command line that names the program. `end` is nullptr if there is none. */
struct program_match {
	const char *start, *end;
};

/* Returns the length of `command` without the recorder's suffix, such as " (pid 12)". */
static size_t find_task_suffix(const char *command)
{
	const char *parenthesis = strrchr(command, '(');
	regex_t pattern;

	if (!parenthesis || parenthesis == command ||
	    regcomp(&pattern, "^ \\([pt]id [0-9]+( and others)?\\)$", REG_EXTENDED | REG_NOSUB))
		return strlen(command);

	bool has_suffix = regexec(&pattern, parenthesis - 1, 0, nullptr, 0) == 0;

	regfree(&pattern);
	return has_suffix ? (size_t)(parenthesis - 1 - command) : strlen(command);
}

/* Returns whether `command` is the recorder's description of a target that has no command line. */
static bool is_target_description(const char *command)
{
	return strcmp(command, "the whole system") == 0 ||
	       (string_starts_with(command, "cgroup ") &&
		!strpbrk(command + strlen("cgroup "), WHITESPACE));
}

/* Replaces `best` if `command` contains the file `name` as a whole, and that ends earlier. */
static void match_file_name(const char *command, const char *name, struct program_match *best)
{
	for (const char *start = *name ? strstr(command, name) : nullptr; start;
	     start = strstr(start + 1, name)) {
		const char *end = start + strlen(name);
		bool starts_name = start == command || start[-1] == '/' || start[-1] == ' ';
		bool ends_word = !*end || strchr(WHITESPACE, *end);

		if (starts_name && ends_word && (!best->end || end < best->end))
			*best = (struct program_match){ start, end };
	}
}

static struct program_match find_program(const struct profile *profile, const char *command)
{
	struct program_match best = {};

	vec_foreach(image, &profile->images) {
		if (image->kind == IMAGE_ELF)
			match_file_name(command, path_get_basename(image->path), &best);
	}
	vec_foreach(thread, &profile->threads)
		match_file_name(command, thread->comm, &best);
	return best;
}

/* Returns whether `path` is the path of an image, or a relative path that it ends in. */
static bool is_image_path(const struct profile *profile, const char *path)
{
	while (string_starts_with(path, "./") || string_starts_with(path, "../"))
		path = strchr(path, '/') + 1;
	vec_foreach(image, &profile->images) {
		if (string_ends_with(image->path, path))
			return true;
	}
	return false;
}

static char *extract_program(const struct profile *profile, const char *command)
{
	struct program_match match = find_program(profile, command);
	size_t first_word_length = strcspn(command, WHITESPACE);

	if (!match.end && is_target_description(command))
		return xstrdup(command);
	if (!match.end || match.end <= command + first_word_length)
		return xstrndup(command, first_word_length);

	AUTO_FREE char *path = xstrndup(command, match.end - command);

	if (is_image_path(profile, path))
		return MOVE_POINTER(path);
	return xstrndup(match.start, match.end - match.start);
}

char *program_name_extract(const struct profile *profile)
{
	const char *description = profile->header[HEADER_COMMAND];
	size_t command_length = find_task_suffix(description);
	AUTO_FREE char *command = xstrndup(description, MIN(command_length, PATH_MAX));
	AUTO_FREE char *program = extract_program(profile, command);

	return xasprintf("%s%s", program, description + command_length);
}
