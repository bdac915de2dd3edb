sonde_add_library(event
  SOURCES
    counter.c counter.h
    event_set.c event_set.h
    fd_table_thread.c fd_table_thread.h
    int_vec.c int_vec.h
    libpfm.c
    open_error.c open_error.h
    parse.c parse.h
    pmu.c
    pmu_topology.c pmu_topology.h
    rusage_count.c rusage_count.h
    scope.c scope.h
    sources.h
    tracepoint.c
  DEPENDS base perf os)
