/* Symbolizes Go code from its pclntab. */
#pragma once

#include "image/gopclntab.h"
#include "symbolize/provider.h"

/* Fills `lookup` for the link-time `address`. Returns false if no Go function contains it. */
bool go_symbols_lookup(const struct gopclntab *table, uint64_t address, enum resolve_detail detail,
		       struct symbol_lookup *lookup);
