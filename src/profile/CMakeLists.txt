sonde_add_library(profile
  SOURCES
    code_snapshot.c code_snapshot.h
    content_id.c content_id.h
    folded_label.c folded_label.h
    kinds.h
    limits.c limits.h
    merge.c merge.h
    profile.c profile.h
    recording_stats.h
    sample_table.c sample_table.h
    stack_termination.c stack_termination.h
    symbols.c symbols.h
    validate.c validate.h
  DEPENDS base arch)
