sonde_add_library(capture
  SOURCES
    batch.c batch.h
    bpf_sample.h
    bpf_sampler.c bpf_sampler.h
    capture.c capture.h
    cpu_monitor.c cpu_monitor.h
    cpu_time_source.c cpu_time_source.h
    detach_monitor.c detach_monitor.h
    event_source.c event_source.h
    off_cpu_sampler.c off_cpu_sampler.h
    remote_sampler.c remote_sampler.h
    ring_buffer.h
    sampler.c sampler.h
    sampler_config.c
    stack_size_feedback.h
    target_filter.c target_filter.h
    time_reconciler.c time_reconciler.h
    unsampled_time.c unsampled_time.h
  SAMPLE_PATH
    bpf_sample.c
    ring_buffer.c
    stack_size_feedback.c
  DEPENDS base arch perf profile os bpf unwind session event)
sonde_add_bpf_program(sonde_capture ../bpf/off_cpu.bpf.c)
sonde_add_bpf_program(sonde_capture ../bpf/sampler.bpf.c)
sonde_add_bpf_program(sonde_capture ../bpf/target_filter.bpf.c)
