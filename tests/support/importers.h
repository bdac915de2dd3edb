/* Assertions for the tests of importers that parse a buffer. */
#pragma once

#include "import/readers.h"

/* Imports `bytes`, and fails the test unless the profile is valid. The caller owns the result. */
struct profile *import_valid_profile(import_fn *import, const void *bytes, size_t size);

void assert_import_fails(import_fn *import, const void *bytes, size_t size,
			 const char *expected_message);

/* Asserts that the folded export of the imported profile has the lines of `expected`, in any order.
 */
void assert_import_folds_to(import_fn *import, const void *bytes, size_t size,
			    const char *expected);

/* Asserts that each seeded mutation of `valid_bytes` gives either an error or a valid profile. */
void assert_import_tolerates_mutations(import_fn *import, const void *valid_bytes,
				       size_t valid_size);
