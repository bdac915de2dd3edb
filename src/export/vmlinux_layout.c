/* Matches the kernel functions of a profile with the symbols in /proc/kallsyms. */
#include "export/vmlinux_layout.h"

#include "base/file.h"
#include "base/line_reader.h"
#include "base/string.h"

/* The symbols of the running kernel, without those of modules and BPF programs. */
struct vmlinux_symbols {
	struct string_table names;
	/* The value is AMBIGUOUS_ADDRESS if several symbols have the name. */
	struct map address_by_name;
	/* The set of hash_from_pair(name id, address). */
	struct map name_and_address_hashes;
};

constexpr uint64_t AMBIGUOUS_ADDRESS = UINT64_MAX;

static void free_symbols(struct vmlinux_symbols *symbols)
{
	string_table_free(&symbols->names);
	map_free(&symbols->address_by_name);
	map_free(&symbols->name_and_address_hashes);
}

/* Adds a line of the form "ADDRESS TYPE NAME". Other code has a further field, "[MODULE]". */
static void add_symbol(void *context, const char *line)
{
	struct vmlinux_symbols *symbols = context;
	uint64_t address;

	if (!line_reader_parse_hex_field(&line, &address) || !address || !line[0] ||
	    line[1] != ' ' || strchr(line, '['))
		return;

	uint32_t name = string_table_intern(&symbols->names, line + 2);
	bool is_duplicate = map_contains(&symbols->address_by_name, name);

	map_put(&symbols->address_by_name, name, is_duplicate ? AMBIGUOUS_ADDRESS : address);
	map_add_key(&symbols->name_and_address_hashes, hash_from_pair(name, address));
}

static bool is_candidate(const struct profile *profile, const struct function *function)
{
	return function->status == SYMBOL_STATUS_NAMED && function->size &&
	       strcmp(profile->images.items[function->image].path, "[kernel.kallsyms]") == 0;
}

static uint32_t intern_name(struct vmlinux_symbols *symbols, const struct profile *profile,
			    const struct function *function)
{
	return string_table_intern(&symbols->names,
				   string_table_get(&profile->symbols->strings, function->name));
}

/*
 * Returns a function whose distance from its symbol, the KASLR offset between the two boots, is the
 * most frequent one. Returns nullptr if no function has a unique symbol.
 */
static const struct function *find_reference(struct vmlinux_symbols *symbols,
					     const struct profile *profile,
					     uint64_t *ret_kaslr_offset)
{
	AUTO(map_free) struct map count_by_offset = {};
	const struct function *reference = nullptr;
	uint64_t max_count = 0;

	vec_foreach(function, &profile->symbols->functions) {
		if (!is_candidate(profile, function))
			continue;

		uint64_t address =
			map_get(&symbols->address_by_name, intern_name(symbols, profile, function));
		if (!address || address == AMBIGUOUS_ADDRESS)
			continue;

		uint64_t kaslr_offset = function->start - address;
		uint64_t count = map_get(&count_by_offset, kaslr_offset) + 1;

		map_put(&count_by_offset, kaslr_offset, count);
		if (count > max_count) {
			max_count = count;
			reference = function;
			*ret_kaslr_offset = kaslr_offset;
		}
	}
	return reference;
}

static bool has_candidate(const struct profile *profile)
{
	vec_foreach(function, &profile->symbols->functions) {
		if (is_candidate(profile, function))
			return true;
	}
	return false;
}

struct vmlinux_layout vmlinux_layout_create(const struct profile *profile)
{
	AUTO(free_symbols) struct vmlinux_symbols symbols = {};
	AUTO_CLOSE int kallsyms_fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	struct vmlinux_layout layout = {};
	uint64_t kaslr_offset = 0;

	if (kallsyms_fd < 0 || !has_candidate(profile))
		return layout;
	line_reader_read_lines(kallsyms_fd, 0, add_symbol, &symbols);
	layout.reference = find_reference(&symbols, profile, &kaslr_offset);
	if (!layout.reference)
		return layout;
	vec_foreach(function, &profile->symbols->functions) {
		if (!is_candidate(profile, function))
			continue;

		uint64_t hash = hash_from_pair(intern_name(&symbols, profile, function),
					       function->start - kaslr_offset);

		if (map_contains(&symbols.name_and_address_hashes, hash))
			map_add_key(&layout.function_ids,
				    function - profile->symbols->functions.items);
	}
	return layout;
}

void vmlinux_layout_free(struct vmlinux_layout *layout)
{
	map_free(&layout->function_ids);
}
