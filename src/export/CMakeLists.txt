sonde_add_library(export
  SOURCES
    addresses.c addresses.h
    archive.c archive.h
    archive_directory.c archive_directory.h
    callgrind.c
    export_tree.c export_tree.h
    exporter.h
    firefox.c
    folded.c
    formats.c formats.h
    gmon.c
    html.c html.h
    html_writer.c
    perf_data.c
    pprof.c
    program_name.c program_name.h
    redact.c redact.h
    speedscope.c
    svg.c
    thread_rows.c thread_rows.h
    verified_source.c verified_source.h
    vmlinux_layout.c vmlinux_layout.h
  DEPENDS base perf perf_data profile_file image symbolize analysis report)
target_link_libraries(sonde_export PUBLIC pprof_proto)
sonde_add_embed_directory(sonde_export ${PROJECT_SOURCE_DIR}/web)
