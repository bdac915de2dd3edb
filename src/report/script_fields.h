/* The output fields of `sonde script`, which have perf's names. Each is one bit of a mask. */
#pragma once

#include "base/error.h"

enum script_field {
	SCRIPT_FIELD_COMM = 1 << 0,
	SCRIPT_FIELD_PID = 1 << 1,
	SCRIPT_FIELD_TID = 1 << 2,
	SCRIPT_FIELD_CPU = 1 << 3,
	SCRIPT_FIELD_TIME = 1 << 4,
	SCRIPT_FIELD_PERIOD = 1 << 5,
	SCRIPT_FIELD_EVENT = 1 << 6,
	SCRIPT_FIELD_IP = 1 << 7,
	SCRIPT_FIELD_SYM = 1 << 8,
	SCRIPT_FIELD_SYMOFF = 1 << 9,
	SCRIPT_FIELD_DSO = 1 << 10,
	SCRIPT_FIELD_SRCLINE = 1 << 11,
	SCRIPT_FIELD_ADDR = 1 << 12,
	SCRIPT_FIELD_TRACE = 1 << 13,
	SCRIPT_FIELD_BRSTACK = 1 << 14,
};

/* The names are in the order of the bits. */
#define SCRIPT_FIELD_NAMES                                                                       \
	"comm, pid, tid, cpu, time, period, event, ip, sym, symoff, dso, srcline, addr, trace, " \
	"brstack"

struct script_fields {
	uint32_t enabled_mask;
	/*
	 * The fields that the user named. They are printed even if an event's defaults omit them.
	 */
	uint32_t explicit_mask;
};

struct script_fields script_fields_get_default(void);

/* Parses `list`: "comm,tid" replaces `fields`, and "+pid,-dso" modifies them. */
[[nodiscard]] struct error *script_fields_parse(struct script_fields *fields, const char *list);
