sonde_add_library(runtime
  SOURCES
    cpython.h
    hotspot_attach.c hotspot_attach.h
    jvm_perf_map.c jvm_perf_map.h
    perf_map_setup.c perf_map_setup.h
    process_arguments.c process_arguments.h
    registry.c registry.h
    runtime_files.c runtime_files.h
  DEPENDS base perf os)
