/* The option of every command whose output omits the profiled command's arguments by default. */
#pragma once

#include "cmd/option_spec.h"

#define WITH_ARGUMENTS_OPTION(flag)      \
	OPTION_FLAG("with-arguments", 0, \
		    "Include the command's arguments in exported or uploaded profiles", flag)
