sonde_add_library(profile_file
  SOURCES
    code_codec.c
    codec.h
    column_batch.c column_batch.h
    reader.c reader.h
    sample_codec.c
    stack_codec.c
    symbol_codec.c
    table_codec.c
    writer.c writer.h
  DEPENDS base profile)
