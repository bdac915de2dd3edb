sonde_add_library(record
  SOURCES
    control.c control.h
    drain_loop.c drain_loop.h
    metadata.c metadata.h
    processing_thread.c processing_thread.h
    recorder.c recorder.h
    synthesize.c synthesize.h
  DEPENDS base perf os bpf image symbolize runtime session event capture)
