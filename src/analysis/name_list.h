/*
 * Lists of names and globs from the command line, such as "libc.so.6,libz*". A zeroed list is
 * empty.
 */
#pragma once

#include "base/file.h"

/*
 * Appends the items of `text`, which may be nullptr. Only commas outside <> and () separate items,
 * so that C++ names are not split.
 */
void name_list_add(string_vec *list, const char *text);
bool name_list_matches(const string_vec *list, const char *name);
/* Tests whether `path` or its base name matches an item. */
bool name_list_matches_path(const string_vec *list, const char *path);
/* Tests whether `symbol` matches an item, with or without its parameter list. */
bool name_list_matches_symbol(const string_vec *list, const char *symbol);
