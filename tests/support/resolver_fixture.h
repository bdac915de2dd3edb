/* A cmocka fixture for tests of the resolver. */
#pragma once

#include "support/test.h"
#include "symbolize/resolver.h"

/* A temporary directory, and a resolver for one image in it. */
struct resolver_fixture {
	char *directory;
	struct image *image;
	struct resolver *resolver;
};

/* The setup and teardown functions, which store the fixture in `*state`. */
int resolver_fixture_set_up(void **state);
int resolver_fixture_tear_down(void **state);
#define RESOLVER_TEST(name) \
	cmocka_unit_test_setup_teardown(name, resolver_fixture_set_up, resolver_fixture_tear_down)

/* Appends `text` to the file `file_name` in the directory, and creates it if necessary. */
void resolver_fixture_append_to_file(const struct resolver_fixture *fixture, const char *file_name,
				     const char *text);

/* Replaces the image with the file `file_name` in the directory, and creates a new resolver. */
void resolver_fixture_open_image(struct resolver_fixture *fixture, enum image_kind kind,
				 const char *file_name, enum resolve_detail detail);

/* Symbolizes `offset` in the image, and asserts that the result is consistent. */
struct symbol_info resolver_fixture_look_up(const struct resolver_fixture *fixture,
					    uint64_t offset);

/* Returns the name of the non-inlined function that contains the code. */
static inline const char *symbol_info_get_outermost_name(struct symbol_info symbol)
{
	return symbol.frames[symbol.frame_count - 1].name;
}
