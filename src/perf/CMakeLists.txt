sonde_add_library(perf
  SOURCES
    abi.h
    attr.c attr.h
    decode.h
    decode_sample.h
    event_names.c event_names.h
    ordered_events.h
    session_event.h
  SAMPLE_PATH
    decode.c
    decode_sample.c
    ordered_events.c
  DEPENDS base)
