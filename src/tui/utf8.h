/* Edits UTF-8 strings in place. */
#pragma once

#include <string.h>

/* Removes the last character of `text`, with all its continuation bytes. `text` may be empty. */
static inline void utf8_remove_last_character(char *text)
{
	size_t length = strlen(text);

	while (length > 0) {
		length--;
		if ((text[length] & 0xc0) != 0x80)
			break;
	}
	text[length] = '\0';
}
