sonde_add_library(arch
  SOURCES
    aarch64.c
    arch.c arch.h
    s390x.c
    x86.c
  DEPENDS base)
