cmake_minimum_required(VERSION 4.4)
project(sonde VERSION 0.1.0 LANGUAGES C)

set(SONDE_SANITIZERS "" CACHE STRING "The value of -fsanitize, such as address,undefined or thread")
option(SONDE_FUZZ "Build the libFuzzer targets, which requires clang" OFF)
option(SONDE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/sample_path.cmake)
include(cmake/library.cmake)
include(cmake/bpf.cmake)
include(cmake/protobuf.cmake)

sonde_add_protobuf_library(proto/pprof.proto)
add_subdirectory(src)
include(cmake/package.cmake)

if(SONDE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
