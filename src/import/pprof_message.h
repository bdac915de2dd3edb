/* Decodes the protobuf message of a pprof profile. */
#pragma once

#include "base/arena.h"
#include "import/readers.h"
#include "pprof.pb-c.h"

/* Decodes `input` into `*ret`, which is allocated from `arena`. */
[[nodiscard]] struct error *pprof_unpack(struct import_input input, struct arena *arena,
					 Pprof__Profile **ret);
