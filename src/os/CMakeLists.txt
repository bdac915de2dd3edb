sonde_add_library(os
  SOURCES
    capabilities.c capabilities.h
    cgroup.c cgroup.h
    child_process.c child_process.h
    group_monitor.c group_monitor.h
    job_control.c job_control.h
    cpu_time.c cpu_time.h
    process_tree.c process_tree.h
    procfs.c procfs.h
    remote_memory.c remote_memory.h
    signal_relay.c signal_relay.h
    signal_state.c signal_state.h
  DEPENDS base)
