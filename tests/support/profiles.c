/* Implements the builders of test profiles. */
#include "support/profiles.h"

#include <ctype.h>

struct profile *test_profile_create(void)
{
	struct profile *profile = profile_create();

	profile_add_event(profile, (struct profile_event){ .name = "cpu-clock",
							   .period = NS_PER_MS,
							   .flags = PROFILE_EVENT_FLAG_TIME });
	profile_add_image(profile,
			  (struct profile_image){ .path = "/bin/program", .kind = IMAGE_ELF });
	profile_add_image(profile,
			  (struct profile_image){ .path = "/lib/libz.so.1", .kind = IMAGE_ELF });
	profile_add_image(profile,
			  (struct profile_image){ .path = "[kernel]", .kind = IMAGE_KERNEL });
	profile_add_image(profile,
			  (struct profile_image){ .path = "/tmp/perf-1.map", .kind = IMAGE_JIT });
	return profile;
}

static struct source_frame intern_frame(struct profile_symbols *symbols, struct function function,
					const char *name)
{
	function.name = string_table_intern(&symbols->strings, name);
	return (struct source_frame){ .function =
					      profile_symbols_intern_function(symbols, &function) };
}

static uint32_t add_location(struct profile *profile, uint32_t image,
			     const struct source_frame *frames, size_t count)
{
	uint32_t id = profile_intern_location(
		profile, (struct location){ .offset = profile->locations.count, .image = image });

	profile_symbols_set_frames(profile->symbols, id, frames, count);
	return id;
}

uint32_t test_profile_add_location(struct profile *profile, struct function function,
				   const char *name)
{
	struct source_frame frame = intern_frame(profile->symbols, function, name);

	return add_location(profile, function.image, &frame, 1);
}

static uint32_t parse_location(struct profile *profile, char *frame_text)
{
	struct function function = { .image = isdigit(*frame_text) ? *frame_text++ - '0'
								   : TEST_IMAGE_PROGRAM };
	struct source_frame frames[8];
	size_t leaf_index = ARRAY_SIZE(frames);

	for (; frame_text; function.status = SYMBOL_STATUS_INLINED)
		frames[--leaf_index] =
			intern_frame(profile->symbols, function, strsep(&frame_text, "/"));
	return add_location(profile, function.image, frames + leaf_index,
			    ARRAY_SIZE(frames) - leaf_index);
}

uint32_t test_profile_add_stack(struct profile *profile, enum stack_termination termination,
				const char *frames_text)
{
	AUTO_FREE char *copy = xstrdup(frames_text);
	uint32_t stack = termination;

	for (char *remaining = copy; remaining;)
		stack = profile_intern_node(profile, stack,
					    parse_location(profile, strsep(&remaining, " ")));
	return stack;
}

void test_profile_add_samples(struct profile *profile, const char *comm, uint32_t stack,
			      size_t count, uint64_t weight)
{
	uint32_t tid = profile->threads.count;
	uint32_t thread = profile_intern_thread(
		profile, (struct profile_thread){ .comm = comm, .pid = 1, .tid = tid });

	while (count--)
		profile_add_sample(
			profile,
			&(struct sample_row){ .weight = weight, .stack = stack, .thread = thread });
}
