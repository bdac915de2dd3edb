/* Infers the executable of each thread from its stacks. */
#include "analysis/programs.h"

#include "base/map.h"
#include "base/string.h"

bool profile_image_is_program(const struct profile_image *image)
{
	const char *file_name = path_get_basename(image->path);

	return image->kind == IMAGE_ELF && *file_name != '[' &&
	       !string_ends_with(file_name, ".so") && !strstr(file_name, ".so.");
}

uint32_t programs_find_main(const struct profile *profile, const struct stack_weights *weights)
{
	AUTO_FREE uint64_t *sample_count_by_image =
		xcalloc(profile->images.count, sizeof(uint64_t));
	uint32_t main_image = 0;

	for (size_t node = STACK_ROOT_COUNT; node < weights->totals_by_stack.count; node++)
		sample_count_by_image[profile->locations.items[profile->nodes.items[node].location]
					      .image] +=
			weights->totals_by_stack.items[node].sample_count;
	for (uint32_t id = 1; id < profile->images.count; id++)
		if (profile_image_is_program(&profile->images.items[id]) &&
		    (!main_image || sample_count_by_image[id] > sample_count_by_image[main_image]))
			main_image = id;
	return main_image;
}

/* Returns the outermost program image of each stack, or 0. The caller frees the array. */
static uint32_t *find_program_by_stack(const struct profile *profile)
{
	AUTO_FREE bool *is_program = xcalloc(profile->images.count, sizeof(*is_program));
	uint32_t *programs = xcalloc(profile->nodes.count, sizeof(*programs));

	for (size_t image = 0; image < profile->images.count; image++)
		is_program[image] = profile_image_is_program(&profile->images.items[image]);
	for (size_t stack = STACK_ROOT_COUNT; stack < profile->nodes.count; stack++) {
		struct stack_node node = profile->nodes.items[stack];
		uint32_t image = profile->locations.items[node.location].image;

		programs[stack] = programs[node.parent];
		if (!programs[stack] && is_program[image])
			programs[stack] = image;
	}
	return programs;
}

uint32_t *programs_find_by_thread(const struct profile *profile)
{
	const struct sample_table *samples = &profile->samples;
	AUTO_FREE uint32_t *program_by_stack = find_program_by_stack(profile);
	AUTO(map_free) struct map program_by_pid = {};
	uint32_t *programs = xcalloc(profile->threads.count, sizeof(*programs));

	/*
	 * The last sample decides, because during an exec a thread has its new comm and its old
	 * code.
	 */
	for (size_t row = 0; row < samples->row_count; row++) {
		if (program_by_stack[samples->stack[row]])
			programs[samples->thread[row]] = program_by_stack[samples->stack[row]];
	}
	/* A thread whose stacks contain only libraries gets the program of its process. */
	for (size_t thread = 0; thread < profile->threads.count; thread++) {
		if (programs[thread] && profile->threads.items[thread].pid != NO_ID)
			map_put(&program_by_pid, profile->threads.items[thread].pid,
				programs[thread]);
	}
	for (size_t thread = 0; thread < profile->threads.count; thread++) {
		if (!programs[thread])
			programs[thread] =
				map_get(&program_by_pid, profile->threads.items[thread].pid);
	}
	return programs;
}
