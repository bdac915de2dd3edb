/* Builds ELF files with real compilers and linkers, for the tests of the symbol providers. */
#pragma once

#include "image/elf_file.h"
#include "support/resolver_fixture.h"

/* Inlines deep() on line 3 into shallow() on line 4, and that into holder() on line 5. */
static const char inline_source[] =
	"#define INLINE static inline __attribute__((always_inline))\n"
	"volatile int sink;\n"
	"INLINE void deep(void) { sink = 1; }\n"
	"INLINE void shallow(void) { deep(); sink = 2; }\n"
	"__attribute__((noinline)) static void holder(void) { shallow(); }\n"
	"int main(void) { holder(); return 0; }\n";

static inline void build_program(struct resolver_fixture *fixture, const char *command,
				 enum resolve_detail detail)
{
	temp_directory_run_command(fixture->directory, "%s", command);
	resolver_fixture_open_image(fixture, IMAGE_ELF, "prog", detail);
	assert_int_equal(fixture->image->state, IMAGE_FOUND);
}

/* Returns false if `command` fails, as when its compiler or linker is not installed. */
static inline bool try_build_program(struct resolver_fixture *fixture, const char *command,
				     enum resolve_detail detail)
{
	AUTO_FREE char *script =
		xasprintf("cd %s && (%s) 2>/dev/null", fixture->directory, command);

	// NOLINTNEXTLINE(bugprone-command-processor): the tests pass shell commands on purpose
	if (system(script) != 0) {
		print_message("skipping a variant whose build command failed: %s\n", command);
		return false;
	}
	resolver_fixture_open_image(fixture, IMAGE_ELF, "prog", detail);
	return true;
}

/* Formats the frames as "outer:LINE;inner:LINE". The caller frees the result. */
static inline char *format_frames(struct symbol_info info)
{
	char *text = xstrdup("");

	for (size_t i = info.frame_count; i--;) {
		AUTO_FREE char *prefix = text;

		text = xasprintf("%s%s:%u%s", prefix, info.frames[i].name, info.frames[i].line,
				 i ? ";" : "");
	}
	return text;
}

/* Returns the first code offset whose frames format as `expected_frames`, or 0. */
static inline uint64_t find_offset_with_frames(const struct resolver_fixture *fixture,
					       const char *expected_frames)
{
	vec_foreach(segment, &fixture->image->elf.segments) {
		for (uint64_t offset = segment->offset; offset < segment->offset + segment->size;
		     offset++) {
			AUTO_FREE char *text =
				format_frames(resolver_fixture_look_up(fixture, offset));

			if (strcmp(text, expected_frames) == 0)
				return offset;
		}
	}
	return 0;
}

static inline void write_inline_source(const struct resolver_fixture *fixture)
{
	temp_directory_run_command(fixture->directory, "mkdir src .debug");
	resolver_fixture_append_to_file(fixture, "src/a.c", inline_source);
}

static inline void assert_inlined_frames(const struct resolver_fixture *fixture,
					 const char *command)
{
	AUTO_FREE char *path = xasprintf("%s/src/a.c", fixture->directory);
	uint64_t offset = find_offset_with_frames(fixture, "holder:5;shallow:4;deep:3");

	if (!offset)
		fail_msg("found no offset with the expected inlined calls; built with: %s",
			 command);

	struct symbol_info info = resolver_fixture_look_up(fixture, offset);
	for (size_t i = 0; i < info.frame_count; i++)
		assert_string_equal(info.frames[i].file, path);
}
