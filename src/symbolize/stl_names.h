/* Rewrites C++ standard library types in the form that source code uses. */
#pragma once

/* Simplifies the demangled `name`. The caller frees the result. */
char *simplify_stl_name(const char *name);
