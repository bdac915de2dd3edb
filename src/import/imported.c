/* Classifies the images and adds the locations of profiles that other tools symbolized. */
#include "import/imported.h"

#include <fnmatch.h>

#include "base/string.h"

static bool has_any_prefix(const char *path, const char *const *prefixes, size_t prefix_count)
{
	for (size_t index = 0; index < prefix_count; index++) {
		if (string_starts_with(path, prefixes[index]))
			return true;
	}
	return false;
}

static bool is_jit_path(const char *path)
{
	static const char *const prefixes[] = { "[JIT]",	  "[jit]",	  "[anon",
						"[heap",	  "[stack",	  "//anon",
						"/anon_hugepage", "/anon_inode:", "/memfd:" };
	const char *file_name = path_get_basename(path);

	return has_any_prefix(path, prefixes, ARRAY_SIZE(prefixes)) ||
	       fnmatch("perf-[0-9]*.map", file_name, 0) == 0 ||
	       fnmatch("jitted-[0-9]*-[0-9]*.so", file_name, 0) == 0;
}

/* A program may have any file name, so the directory or the address must be the kernel's too. */
static bool is_kernel_file(const char *path, uint64_t address)
{
	constexpr uint64_t KERNEL_START_32_BIT = 0xc0000000;
	const char *file_name = path_get_basename(path);
	bool has_kernel_name = string_starts_with(file_name, "vmlinux") ||
			       string_ends_with(file_name, ".ko") || strstr(file_name, ".ko.");
	bool is_kernel_address =
		address >= BIT(63) || (address >= KERNEL_START_32_BIT && address <= UINT32_MAX);

	return has_kernel_name &&
	       (is_kernel_address || strstr(path, "/lib/modules/") || strstr(path, "/boot/"));
}

enum image_kind imported_classify_image(const char *path, uint64_t address)
{
	static const char *const user_space_prefixes[] = { "[vdso", "[vsyscall", "[uprobes",
							   "[vectors" };

	if (!*path || strcmp(path, "[unknown]") == 0)
		return IMAGE_NONE;
	if (has_any_prefix(path, user_space_prefixes, ARRAY_SIZE(user_space_prefixes)))
		return IMAGE_ELF;
	if (is_jit_path(path))
		return IMAGE_JIT;
	/* Every other bracketed name is the kernel or one of its modules. */
	if (*path == '[' || string_starts_with(path, "bpf_prog_") || is_kernel_file(path, address))
		return IMAGE_KERNEL;
	return IMAGE_ELF;
}

static enum symbol_status get_symbol_status(const struct location *location, uint32_t name)
{
	if (location->kind == LOCATION_INVALID)
		return SYMBOL_STATUS_INVALID;
	if (name)
		return SYMBOL_STATUS_NAMED;
	return location->image ? SYMBOL_STATUS_BINARY_MISSING : SYMBOL_STATUS_UNMAPPED;
}

uint32_t imported_add_location(struct profile *profile, struct location location,
			       uint64_t function_start, const struct imported_frame *frames,
			       size_t frame_count)
{
	uint32_t id = profile->locations.count;
	struct source_frame *source_frames =
		profile_symbols_add_frames(profile->symbols, id, frame_count);

	vec_push(&profile->locations, location);
	for (size_t index = 0; index < frame_count; index++) {
		struct function function = {
			.name = frames[index].name,
			.image = location.image,
			.status = SYMBOL_STATUS_INLINED,
		};

		if (index + 1 == frame_count) {
			function.status = get_symbol_status(&location, function.name);
			function.start = function_start;
		}
		source_frames[index] = (struct source_frame){
			.function = profile_symbols_intern_function(profile->symbols, &function),
			.file = frames[index].file,
			.line = frames[index].line,
		};
	}
	return id;
}
