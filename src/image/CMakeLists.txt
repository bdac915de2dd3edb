sonde_add_library(image
  SOURCES
    address_ranges.c address_ranges.h
    address_space.c address_space.h
    binary_table.c binary_table.h
    content_hash.c content_hash.h
    debug_file.c debug_file.h
    debuginfod.c debuginfod.h
    disassembler.c disassembler.h
    dso_cache.c dso_cache.h
    elf_file.c elf_file.h
    fde_table.c fde_table.h
    file_mapping.c file_mapping.h
    gopclntab.c gopclntab.h
    image.c image.h
    jit_code.c jit_code.h
    jit_function.h
    jit_history.c jit_history.h
    jitdump.c jitdump.h
    live_locator.c live_locator.h
    locator.c locator.h
    perf_cache.c perf_cache.h
    perf_map.c perf_map.h
    recorded_locator.c recorded_locator.h
    sframe.c sframe.h
    unwind_rule.h
    vdso.c vdso.h
  DEPENDS base arch perf perf_data profile os runtime)
target_link_libraries(sonde_image PRIVATE llvm_headers)
