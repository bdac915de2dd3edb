# Fails if a function in OBJECTS realigns its stack frame, as an over-aligned local makes it do.
if(NOT OBJECTS)
  message(FATAL_ERROR "OBJECTS is empty: expected the object files to check")
endif()
foreach(object ${OBJECTS})
  execute_process(COMMAND ${OBJDUMP} -d --no-show-raw-insn ${object}
    OUTPUT_VARIABLE code COMMAND_ERROR_IS_FATAL ANY)
  # x86-64 and aarch64. On s390x such a frame is dynamic, which the compiler rejects.
  if(code MATCHES "and[ \t]+(\\$0xf[0-9a-f]+,%rsp|sp, x[0-9]+, #0xf[0-9a-f]+)")
    message(FATAL_ERROR "${object} has a realigned stack frame: ${CMAKE_MATCH_0}")
  endif()
endforeach()
