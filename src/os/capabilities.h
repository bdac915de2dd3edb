/* Queries the Linux capabilities of the calling thread. */
#pragma once

#include <linux/capability.h>

/* Returns whether `capability`, a CAP_* constant, is in the thread's effective set. */
bool capability_is_effective(unsigned capability);
