/*
 * Identifies the functions of a profile that belong to the running kernel's own image. The
 * distances between them are fixed when the kernel is built, so an export may keep those. The
 * distance to a module or a BPF program is random, and a recording does not tell them apart.
 */
#pragma once

#include "base/map.h"
#include "profile/profile.h"

struct vmlinux_layout {
	/* The set of the ids of those functions. */
	struct map function_ids;
	/* One of the functions, whose name is unique in the kernel, or nullptr if there are none.
	 */
	const struct function *reference;
};

/* Compares `profile` with /proc/kallsyms. The layout is empty if that hides its addresses. */
struct vmlinux_layout vmlinux_layout_create(const struct profile *profile);
void vmlinux_layout_free(struct vmlinux_layout *layout);
