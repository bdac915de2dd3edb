/* Removes kernel addresses from the names of a profile, and arguments from its command line. */
#include "export/redact.h"

#include <ctype.h>

#include "base/map.h"
#include "base/string.h"
#include "export/addresses.h"
#include "export/program_name.h"

constexpr size_t MAX_ADDRESS_DIGIT_COUNT = 16;

static bool is_identifier_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static size_t get_identifier_length(const char *text)
{
	size_t length = 0;

	while (is_identifier_character(text[length]))
		length++;
	return length;
}

/*
 * Returns whether the `length` bytes at `word` are a kernel address in hexadecimal. With
 * `is_any_address_secret`, every number that starts with 0x is one.
 */
static bool is_kernel_address_word(const char *word, size_t length, bool is_any_address_secret)
{
	size_t prefix_length = string_starts_with(word, "0x") ? strlen("0x") : 0;
	const char *digits = word + prefix_length;
	size_t digit_count = length - prefix_length;

	if (!digit_count || digit_count > MAX_ADDRESS_DIGIT_COUNT ||
	    strspn(digits, "0123456789abcdefABCDEF") != digit_count)
		return false;
	if (prefix_length && is_any_address_secret)
		return true;
	/* Outside the kernel, 16 digits without a prefix are usually a hash, as in Rust's names. */
	if (!prefix_length && !is_any_address_secret && !string_starts_with(digits, "ffff"))
		return false;
	return export_is_kernel_address(strtoull(digits, nullptr, 16));
}

/*
 * Returns `text` with "[kernel]" in place of each kernel address, or nullptr if it has none. The
 * caller frees the result. `is_kernel_name` also covers kernels that run at low addresses.
 */
static char *redact_text(const char *text, bool is_kernel_name)
{
	AUTO_VEC(byte_vec) result = {};
	const char *uncopied = text;

	for (const char *word = text; *word;) {
		size_t length = get_identifier_length(word);
		char previous = word > text ? word[-1] : '\0';
		bool is_offset = previous == '+';

		if (is_kernel_address_word(word, length, is_kernel_name && !is_offset)) {
			/* A label such as "[unknown 0x...]" only loses its address. */
			bool ends_label = word[length] == ']' && (previous == ' ' || is_offset);

			vec_append(&result, uncopied, word - uncopied - (ends_label ? 1 : 0));
			if (!ends_label)
				string_append(&result, "[kernel]");
			uncopied = word + length;
		}
		word += MAX(length, 1);
	}
	if (uncopied == text)
		return nullptr;
	vec_append(&result, uncopied, strlen(uncopied) + 1);
	return xstrdup((const char *)result.items);
}

static void redact_profile_string(struct profile *profile, const char **text)
{
	AUTO_FREE char *redacted = redact_text(*text, false);

	if (redacted)
		*text = profile_intern_string(profile, redacted);
}

/* Returns the id of the redacted string. `cache` keeps a shared string from being scanned again. */
static uint32_t redact_symbol_string(struct profile_symbols *symbols, struct map *cache,
				     uint32_t id, bool is_kernel_name)
{
	uint64_t key = bits_pack_u32_pair(id, is_kernel_name);

	if (!map_contains(cache, key)) {
		AUTO_FREE char *redacted =
			redact_text(string_table_get(&symbols->strings, id), is_kernel_name);

		map_put_id(cache, key,
			   redacted ? string_table_intern(&symbols->strings, redacted) : id);
	}
	return map_get_id(cache, key);
}

/* Returns the name for an unsymbolized `function` that would be named after a kernel address. */
static const char *get_placeholder_name(const struct function *function, bool is_in_kernel)
{
	if (function->status == SYMBOL_STATUS_INLINED)
		return "";
	if (is_in_kernel)
		return "[kernel]";
	if (!export_is_kernel_address(function->start + function->bias))
		return "";
	return function->status == SYMBOL_STATUS_INVALID ? "[invalid]" : "[unknown]";
}

static void redact_symbols(struct profile *profile)
{
	struct profile_symbols *symbols = profile->symbols;
	AUTO(map_free) struct map cache = {};

	vec_foreach(function, &symbols->functions) {
		bool is_in_kernel = profile->images.items[function->image].kind == IMAGE_KERNEL;

		if (function->name)
			function->name =
				redact_symbol_string(symbols, &cache, function->name, is_in_kernel);
		else
			function->name = string_table_intern(
				&symbols->strings, get_placeholder_name(function, is_in_kernel));
	}
	vec_foreach(frame, &symbols->frames)
		frame->file = redact_symbol_string(symbols, &cache, frame->file, false);
}

void redact_profile(struct profile *profile, bool with_arguments)
{
	if (!with_arguments) {
		AUTO_FREE char *program_name = program_name_extract(profile);

		profile->header[HEADER_COMMAND] = profile_intern_string(profile, program_name);
	}
	/* The name of a breakpoint or a kprobe can contain its address. */
	vec_foreach(event, &profile->events)
		redact_profile_string(profile, &event->name);
	vec_foreach(image, &profile->images) {
		if (image->kind != IMAGE_ELF)
			redact_profile_string(profile, &image->path);
	}
	vec_foreach(thread, &profile->threads)
		redact_profile_string(profile, &thread->comm);
	redact_symbols(profile);
}
