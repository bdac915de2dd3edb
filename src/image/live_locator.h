/* Locates the images of running processes, even in containers and after a file is deleted. */
#pragma once

#include "image/dso_cache.h"

struct image_locator live_locator_get_callbacks(void);
