sonde_add_library(report
  SOURCES
    annotation_view.c annotation_view.h
    callgraph_view.c callgraph_view.h
    diff_view.c diff_view.h
    dump_event.c dump_event.h
    dump_view.c dump_view.h
    flat_report.c flat_report.h
    graph.c graph.h
    group_view.c group_view.h
    heading.c heading.h
    info_view.c info_view.h
    progress.c progress.h
    script_details.c script_details.h
    script_fields.c script_fields.h
    script_frames.c script_frames.h
    script_writer.c script_writer.h
    stat_view.c stat_view.h
    summary.c summary.h
    table.c table.h
    tracepoint_format.c tracepoint_format.h
    tree_view.c tree_view.h
  DEPENDS base perf perf_data profile profile_file symbolize analysis import)
