sonde_add_library(base
  SOURCES
    arena.c arena.h
    base64.c base64.h
    bits.h
    build_id.c build_id.h
    clock.h
    cursor.h
    decompress.c decompress.h
    deflate.c deflate.h
    dynamic_library.c dynamic_library.h
    error.c error.h
    expansion.h
    file.c file.h
    file_location.c file_location.h
    hash.c hash.h
    intern_index.c intern_index.h
    json.c json.h
    line_reader.c line_reader.h
    log.c log.h
    map.c map.h
    memory.c memory.h
    number_set.c number_set.h
    queue.c queue.h
    sort.c sort.h
    staged_file.c staged_file.h
    string.c string.h
    string_table.c string_table.h
    string_view.c string_view.h
    text_lines.c text_lines.h
    thread_pool.c thread_pool.h
    util.h
    vec.c vec.h)
