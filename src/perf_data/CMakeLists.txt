sonde_add_library(perf_data
  SOURCES
    file.c file.h
    header.c header.h
    records.c records.h
  DEPENDS base perf)
