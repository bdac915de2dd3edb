# The code that runs for every sample must keep small, fixed, plainly aligned stack frames.
# The compiler rejects large and dynamic frames, and check_frames.cmake rejects realigned ones.
set(sample_path_flags -Wvla -Walloca -Wframe-larger-than=512)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  list(APPEND sample_path_flags -Wstack-usage=512)
endif()
set(check_frames ${CMAKE_COMMAND} -DOBJDUMP=${CMAKE_OBJDUMP})
set(check_frames_script -P ${CMAKE_CURRENT_LIST_DIR}/check_frames.cmake)

# Applies both checks to the sources of `target` that the remaining arguments name.
function(sonde_guard_stack_frames target)
  # Sanitizers pad and realign every frame.
  if(SONDE_SANITIZERS)
    return()
  endif()
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${sample_path_flags}")
  list(JOIN ARGN "|" source_pattern)
  set(objects "$<FILTER:$<TARGET_OBJECTS:${target}>,INCLUDE,/(${source_pattern})\\.o$>")
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${check_frames} "-DOBJECTS=${objects}" ${check_frames_script} VERBATIM)
endfunction()
