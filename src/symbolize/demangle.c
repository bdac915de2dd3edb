/* Calls libiberty's demanglers, with limits on the size of their input and output. */
#include "symbolize/demangle.h"

#include <setjmp.h>
#include <stddef.h>

#define LIBIBERTY_H /* excludes libiberty.h, whose names conflict with those of base */
#include <libiberty/demangle.h>

#include "base/string.h"
#include "base/vec.h"
#include "symbolize/stl_names.h"

/*
 * Longer names stay mangled. The stack use of libiberty is proportional to its input, and
 * back-references can expand a short name to gigabytes.
 */
constexpr uint64_t MAX_MANGLED_LENGTH = 8 * KIB;
constexpr uint64_t MAX_DEMANGLED_LENGTH = 256 * KIB;

#define SYMBOL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$"

typedef int demangler_fn(const char *, int, demangle_callbackref, void *);

struct demangler_output {
	byte_vec text;
	jmp_buf overflow_target;
};

static void append_output(const char *text, size_t length, void *context)
{
	struct demangler_output *output = context;

	if (output->text.count + length > MAX_DEMANGLED_LENGTH)
		longjmp(output->overflow_target, 1);
	vec_append(&output->text, text, length);
}

static bool run_demangler(demangler_fn *demangler, const char *name, int options,
			  struct demangler_output *output)
{
	output->text.count = 0;
	if (setjmp(output->overflow_target))
		return false;
	return demangler(name, options, append_output, output) && output->text.count;
}

/* Tries Rust first, because its legacy names are also valid C++ names. */
static bool try_demanglers(struct demangler_output *output, const char *name,
			   enum demangle_style style)
{
	bool has_parameters = style == DEMANGLE_NORMAL || style == DEMANGLE_SMART;
	/* libiberty's recursion limit would reject every C++ name longer than 1024 bytes. */
	int options = DMGL_NO_RECURSE_LIMIT | (has_parameters ? DMGL_PARAMS | DMGL_ANSI : 0);

	return name[0] == '_' && strlen(name) <= MAX_MANGLED_LENGTH &&
	       (run_demangler(rust_demangle_callback, name, DMGL_NO_OPTS, output) ||
		run_demangler(cplus_demangle_v3_callback, name, options, output));
}

/* Returns the suffix "@plt", "@VERSION" or "@@VERSION" of `name`, or else its terminating NUL. */
static const char *find_suffix(const char *name)
{
	const char *suffix = name + strspn(name, SYMBOL_CHARACTERS);
	size_t at_sign_count = strspn(suffix, "@");
	const char *end =
		suffix + at_sign_count + strspn(suffix + at_sign_count, SYMBOL_CHARACTERS "-");

	return suffix > name && at_sign_count && !*end ? suffix : name + strlen(name);
}

char *demangle_symbol(const char *name, enum demangle_style style)
{
	if (style == DEMANGLE_NONE)
		return xstrdup(name);

	const char *suffix = find_suffix(name);
	AUTO_FREE char *unsuffixed_name = xstrndup(name, suffix - name);
	struct demangler_output output;

	output.text = (byte_vec){};
	if (!try_demanglers(&output, unsuffixed_name, style)) {
		output.text.count = 0;
		vec_append(&output.text, name, suffix - name);
	} else if (style == DEMANGLE_SMART) {
		vec_push(&output.text, '\0');

		AUTO_FREE char *simplified_name = simplify_stl_name((char *)output.text.items);
		output.text.count = 0;
		string_append_format(&output.text, "%s", simplified_name);
	}
	if (style == DEMANGLE_PERF || strcmp(suffix, "@plt") == 0)
		vec_append(&output.text, suffix, strlen(suffix));
	vec_push(&output.text, '\0');
	return (char *)output.text.items;
}
