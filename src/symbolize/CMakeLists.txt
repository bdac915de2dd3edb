sonde_add_library(symbolize
  SOURCES
    demangle.c demangle.h
    dwarf_file.c dwarf_file.h
    dwarf_index.c dwarf_index.h
    elf_provider.c
    go_symbols.c go_symbols.h
    hot_code.c hot_code.h
    jit_provider.c
    kallsyms.c
    kernel_bpf.c
    mini_debug.c mini_debug.h
    plt.c plt.h
    provider.h
    resolver.c resolver.h
    resymbolize.c resymbolize.h
    stl_names.c stl_names.h
    symbolizer.c symbolizer.h
    symtab.c symtab.h
  DEPENDS base arch profile bpf image)
sonde_add_bpf_program(sonde_symbolize ../bpf/ksym.bpf.c)
