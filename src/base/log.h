/* Diagnostics on standard error. Control characters other than newline are escaped. */
#pragma once

#include "base/util.h"

/* Prints "sonde: MESSAGE", for a status or a hint. */
void log_info(const char *format, ...) PRINTF_LIKE(1);
/* Prints "sonde: warning: MESSAGE", for a problem that may affect the result. */
void log_warning(const char *format, ...) PRINTF_LIKE(1);
/* Prints "sonde: MESSAGE", for an operation that failed. */
void log_error(const char *format, ...) PRINTF_LIKE(1);
