/* Implements the helpers that all unit tests share. */
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

void assert_ok(struct error *error)
{
	if (error)
		fail_msg("%s", error->message);
}

void assert_error(struct error *error, const char *expected_substring)
{
	if (!error || !strstr(error->message, expected_substring))
		fail_msg("expected \"%s\", got \"%s\"", expected_substring,
			 error ? error->message : "no error");
	error_free(error);
}

uint64_t random_get_u64(uint64_t *rng_state)
{
	*rng_state += 0x9e3779b97f4a7c15;
	return hash_from_u64(*rng_state);
}

uint64_t random_get_below(uint64_t *rng_state, uint64_t limit)
{
	return random_get_u64(rng_state) % limit;
}

char *temp_directory_create(void)
{
	char *directory = xstrdup(P_tmpdir "/sonde-test-XXXXXX");

	assert_non_null(mkdtemp(directory));
	return directory;
}

void temp_directory_remove(char *directory)
{
	temp_directory_run_command("/", "rm -r '%s'", directory);
	free(directory);
}

void temp_directory_run_command(const char *directory, const char *format, ...)
{
	AUTO_FREE char *command = FORMAT_ARGUMENTS(format);

	AUTO_FREE char *script = xasprintf("cd '%s' && %s", directory, command);
	// NOLINTNEXTLINE(bugprone-command-processor): the tests pass shell commands on purpose
	if (system(script) != 0)
		fail_msg("command failed: %s", command);
}
