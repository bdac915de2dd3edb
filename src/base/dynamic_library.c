/* Loads libraries with dlopen() and fills their function tables. */
#include "base/dynamic_library.h"

#include <dlfcn.h>
#include <string.h>

struct error *dynamic_library_load(const char *soname, const char *package_name,
				   const char *function_names, void *function_table)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_NODELETE);
	const char *name = function_names;

	for (; library && *name; name += strlen(name) + 1) {
		void *function = dlsym(library, name);

		if (!function)
			break;
		function_table = mempcpy(function_table, &function, sizeof(function));
	}
	return *name ? error_create("%s; install %s", dlerror(), package_name) : nullptr;
}
