sonde_add_library(import
  SOURCES
    folded.c
    imported.c imported.h
    importer.h
    input_file.c input_file.h
    load.c load.h
    perf_data.c
    perf_script.c
    perf_script_columns.c perf_script_columns.h
    perf_script_line.c perf_script_line.h
    perf_script_stack.c perf_script_stack.h
    pprof.c
    pprof_message.c pprof_message.h
    readers.h
    sonde.c
  DEPENDS base perf perf_data profile profile_file image symbolize session)
target_link_libraries(sonde_import PUBLIC pprof_proto)
