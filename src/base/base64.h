/* Base64 encoding (RFC 4648). */
#pragma once

#include <stddef.h>

/* Returns the encoding of `bytes` as a string without line breaks. The caller frees it. */
char *base64_encode(const void *bytes, size_t size);
