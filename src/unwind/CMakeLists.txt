sonde_add_library(unwind
  SOURCES
    cfi.c cfi.h
    rule_cache.h
    state.h
    unwind.h
  SAMPLE_PATH
    cpython_step.c
    dwarf_step.c
    fp_callchain.c
    fp_scan.c
    fp_step.c
    unwind.c
  DEPENDS base arch perf profile image)
