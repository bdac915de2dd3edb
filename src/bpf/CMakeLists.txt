sonde_add_library(bpf
  SOURCES
    arch.h arch_aarch64.h arch_s390x.h arch_x86_64.h
    ksym_abi.h
    object.c object.h
    off_cpu_abi.h
    sampler_abi.h
    target_filter_abi.h
  DEPENDS base)
