# The language standard, the warnings and the instrumentation of all C code.
set(minimum_version_GNU 16)
set(minimum_version_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${minimum_version_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "sonde requires GCC 16 or clang 22, but ${CMAKE_C_COMPILER} is version "
    "${CMAKE_C_COMPILER_VERSION}. Install one of them, and set CC to its path.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# A release keeps its assertions, and the debug information that profiling sonde itself requires.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set_property(GLOBAL PROPERTY RULE_MESSAGES OFF)
# `cmake --compile-no-warning-as-error` overrides this.
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)

add_compile_definitions(_GNU_SOURCE SONDE_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Walloca -Wmissing-prototypes -Wformat=2
  -Wno-format-nonliteral
  "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
add_link_options(LINKER:--as-needed)

if(SONDE_SANITIZERS)
  add_compile_options(-fsanitize=${SONDE_SANITIZERS} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SONDE_SANITIZERS})
endif()
if(SONDE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
