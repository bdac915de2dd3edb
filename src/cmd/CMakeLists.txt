sonde_add_library(cmd
  SOURCES
    annotate.c
    archive.c
    arguments_option.h
    captured_output.c captured_output.h
    command.c command.h
    continuous.c continuous.h
    diff.c
    dump.c
    export.c
    export_job.c export_job.h
    help_markdown.c help_markdown.h
    info.c
    input.c input.h
    list.c
    option_spec.h
    options.c options.h
    output_file.c output_file.h
    record.c
    recording_file.c recording_file.h
    report.c
    report_options.c report_options.h
    row_limit.h
    sampling_options.c sampling_options.h
    script.c
    sort_keys.c sort_keys.h
    stat.c
    stat_counters.c stat_counters.h
    symbolize.c
    target_options.c target_options.h
    top.c
    view.c
  DEPENDS base perf profile profile_file os image symbolize event capture record analysis import report
    export upload tui)

add_executable(sonde main.c)
target_link_libraries(sonde PRIVATE sonde_cmd)
set_target_properties(sonde PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
