if(CMAKE_C_BYTE_ORDER STREQUAL BIG_ENDIAN)
  set(bpf_target bpfeb)
else()
  set(bpf_target bpfel)
endif()
find_path(ASM_INCLUDE_DIRECTORY asm/types.h REQUIRED)

# Compiles `source`, NAME.bpf.c, for the target's kernel. The sources of `target` can then
# #embed <NAME.bpf.o>.
function(sonde_add_bpf_program target source)
  cmake_path(GET source STEM LAST_ONLY stem)
  cmake_path(ABSOLUTE_PATH source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${stem}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${SONDE_CLANG} --target=${bpf_target} -mcpu=v3 -O2 -g -std=gnu23 -Wall -Wextra -Werror
      -D__TARGET_ARCH_${CMAKE_SYSTEM_PROCESSOR}
      -fdebug-compilation-dir=. -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
      -I ${PROJECT_SOURCE_DIR}/src -idirafter ${ASM_INCLUDE_DIRECTORY}
      -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    VERBATIM)
  # The object is data for #embed. It must exist before compilation, and is not linked.
  set_source_files_properties(${object} PROPERTIES HEADER_FILE_ONLY ON)
  target_sources(${target} PRIVATE ${object})
  sonde_add_embed_directory(${target} ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
