sonde_add_library(analysis
  SOURCES
    annotation.c annotation.h
    annotation_assembly.c
    annotation_source.c
    annotator.h
    call_edges.c call_edges.h
    call_tree.c call_tree.h
    diff.c diff.h
    display_symbols.c display_symbols.h
    filter.c filter.h
    flat.c flat.h
    group_keys.c group_keys.h
    group_sort.c group_sort.h
    groups.c groups.h
    inclusive_totals.c inclusive_totals.h
    listing.c
    name_list.c name_list.h
    precision.c precision.h
    profile_quality.c profile_quality.h
    programs.c programs.h
    quality_summary.c
    run_set.c run_set.h
    sample_times.c sample_times.h
    source_files.c source_files.h
    stack_weights.c stack_weights.h
    statistics.c statistics.h
    symbol_masks.c symbol_masks.h
    time_spans.c time_spans.h
    top_functions.c top_functions.h
    tree_rows.c tree_rows.h
  DEPENDS base profile image symbolize)
