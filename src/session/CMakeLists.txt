sonde_add_library(session
  SOURCES
    commit.h
    intern_stack.h
    off_cpu.h
    off_cpu_state.h
    output_thread.c output_thread.h
    polled_waits.h
    process_sample.h
    profile_event.h
    rotation.c rotation.h
    round.h
    session.c session.h
    skid.c skid.h
    state.h
    task_table.c task_table.h
    wait.h
  SAMPLE_PATH
    commit.c
    intern_stack.c
    off_cpu.c
    polled_waits.c
    process_sample.c
    round.c
    wait.c
  DEPENDS base arch perf profile profile_file image symbolize unwind)
