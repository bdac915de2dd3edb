find_program(PROTOC_C protoc-c REQUIRED)

# Defines the static library NAME_proto, generated from `schema`, NAME.proto. Its header
# NAME.pb-c.h is a system header, so that warnings and linters skip it.
function(sonde_add_protobuf_library schema)
  cmake_path(ABSOLUTE_PATH schema)
  cmake_path(GET schema STEM name)
  cmake_path(GET schema PARENT_PATH schema_directory)
  set(output_directory ${PROJECT_BINARY_DIR}/generated)
  set(outputs ${output_directory}/${name}.pb-c.c ${output_directory}/${name}.pb-c.h)
  file(MAKE_DIRECTORY ${output_directory})
  add_custom_command(OUTPUT ${outputs}
    COMMAND ${PROTOC_C} --c_out=${output_directory} --proto_path=${schema_directory} ${schema}
    DEPENDS ${schema}
    VERBATIM)
  add_library(${name}_proto STATIC ${outputs})
  set_target_properties(${name}_proto PROPERTIES COMPILE_WARNING_AS_ERROR OFF)
  target_include_directories(${name}_proto SYSTEM PUBLIC ${output_directory})
  target_link_libraries(${name}_proto PUBLIC system_libraries)
endfunction()
