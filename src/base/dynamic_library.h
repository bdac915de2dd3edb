/* Loads libraries on demand. Few runs need them, and linking them would slow every start. */
#pragma once

#include "base/error.h"

/*
 * An X macro lists the functions: `#define FUNCTIONS(X) X(first) X(second)`. The type of the
 * function table is then `struct { FUNCTIONS(DYNAMIC_LIBRARY_POINTER) }`, and its names are
 * `FUNCTIONS(DYNAMIC_LIBRARY_NAME)`.
 */
#define DYNAMIC_LIBRARY_POINTER(function) typeof(function) *(function);
#define DYNAMIC_LIBRARY_NAME(function) #function "\0"

/*
 * Loads `soname`, which is never unloaded, and stores the address of each of `function_names` in
 * `function_table`. The error tells the user to install `package_name`.
 */
[[nodiscard]] struct error *dynamic_library_load(const char *soname, const char *package_name,
						 const char *function_names, void *function_table);
