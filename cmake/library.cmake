# A static library is compiled without waiting for those that it uses.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
# The target all_verify_interface_header_sets compiles each header on its own.
set(CMAKE_VERIFY_INTERFACE_HEADER_SETS ON)

# sonde_add_library(NAME SOURCES FILE... [SAMPLE_PATH FILE...] [DEPENDS NAME...])
#
# Defines the static library sonde_NAME for the current directory. SOURCES lists its sources and
# headers. SAMPLE_PATH lists further sources, which run for every sample (see sample_path.cmake).
# DEPENDS names the directories whose headers it includes.
function(sonde_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;SAMPLE_PATH;DEPENDS")
  set(target sonde_${name})
  set(headers ${arg_SOURCES})
  list(FILTER headers INCLUDE REGEX "\\.h$")
  list(TRANSFORM arg_DEPENDS PREPEND sonde_)

  add_library(${target} STATIC ${arg_SOURCES} ${arg_SAMPLE_PATH})
  target_sources(${target} PUBLIC
    FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/src FILES ${headers})
  target_link_libraries(${target} PUBLIC ${arg_DEPENDS} system_libraries)
  if(arg_SAMPLE_PATH)
    sonde_guard_stack_frames(${target} ${arg_SAMPLE_PATH})
  endif()
endfunction()

# Lets the sources of `target` name the files of `directory` in #embed.
function(sonde_add_embed_directory target directory)
  target_compile_options(${target} PRIVATE "--embed-dir=${directory}")
endfunction()
