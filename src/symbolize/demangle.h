/* Demangles C++ and Rust symbols. */
#pragma once

enum demangle_style {
	DEMANGLE_NONE,	 /* unchanged */
	DEMANGLE_PERF,	 /* as perf prints it: no parameters, but with the symbol version */
	DEMANGLE_SHORT,	 /* no parameters and no symbol version */
	DEMANGLE_NORMAL, /* with parameters, so that overloads differ; no symbol version */
	DEMANGLE_SMART,	 /* like DEMANGLE_NORMAL, with simplified standard library types */
};

/* Returns a copy of `name` in `style`, which the caller frees. An "@plt" suffix is preserved. */
char *demangle_symbol(const char *name, enum demangle_style style);
