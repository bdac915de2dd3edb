/* Runs importers on test input and checks the resulting profiles. */
#include "support/importers.h"

#include "export/exporter.h"
#include "profile/validate.h"
#include "support/test.h"

constexpr unsigned MUTATION_ROUND_COUNT = 500;

struct profile *import_valid_profile(import_fn *import, const void *bytes, size_t size)
{
	struct profile *profile = profile_create();
	struct error *warning;

	assert_ok(import((struct import_input){ bytes, size, size }, profile, &warning));
	assert_ok(warning);
	assert_ok(profile_validate(profile));
	return profile;
}

void assert_import_fails(import_fn *import, const void *bytes, size_t size,
			 const char *expected_message)
{
	AUTO_PROFILE struct profile *profile = profile_create();
	struct error *warning;

	assert_error(import((struct import_input){ bytes, size, size }, profile, &warning),
		     expected_message);
}

static char *export_folded(const struct profile *profile)
{
	AUTO_STACK_WEIGHTS struct stack_weights weights = {};
	char *text = nullptr;
	size_t length;
	FILE *output = check_allocation(open_memstream(&text, &length));

	stack_weights_add(&weights, profile);
	assert_ok(export_write_folded(
		&(struct export_request){ .profile = profile, .weights = &weights }, output));
	fclose(output);
	return text;
}

void assert_import_folds_to(import_fn *import, const void *bytes, size_t size, const char *expected)
{
	AUTO_PROFILE struct profile *profile = import_valid_profile(import, bytes, size);
	AUTO_FREE char *actual = export_folded(profile);

	assert_int_equal(strlen(actual), strlen(expected));
	for (char *remainder = actual; remainder;) {
		const char *line = strsep(&remainder, "\n");

		assert_non_null(strstr(expected, line));
	}
}

void assert_import_tolerates_mutations(import_fn *import, const void *valid_bytes,
				       size_t valid_size)
{
	uint64_t rng_state = 1;

	for (unsigned round = 0; round < MUTATION_ROUND_COUNT; round++) {
		size_t size = round % 2 ? valid_size : 1 + random_get_below(&rng_state, valid_size);
		AUTO_FREE uint8_t *bytes = xmemdup(valid_bytes, size);
		AUTO_PROFILE struct profile *profile = profile_create();
		struct error *warning;

		for (unsigned mutation = 0; mutation < round % 5; mutation++) {
			uint8_t replacement = bytes[random_get_below(&rng_state, size)];

			bytes[random_get_below(&rng_state, size)] = replacement;
		}

		struct error *error =
			import((struct import_input){ bytes, size, size }, profile, &warning);
		if (!error) {
			assert_ok(profile_validate(profile));
			free(export_folded(profile));
		}
		error_free(error);
	}
}
