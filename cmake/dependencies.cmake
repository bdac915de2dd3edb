# The libraries that sonde links, and the headers of those that it loads on demand.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LINKED_LIBRARIES REQUIRED IMPORTED_TARGET
  libbpf libdeflate libdw libelf liblzma libprotobuf-c libtraceevent libxxhash libzstd yajl)
pkg_check_modules(ON_DEMAND_LIBRARIES REQUIRED libarchive libcurl ncursesw)
find_library(IBERTY_LIBRARY iberty REQUIRED)

add_library(system_libraries INTERFACE)
target_link_libraries(system_libraries INTERFACE
  PkgConfig::LINKED_LIBRARIES ${IBERTY_LIBRARY} Threads::Threads m)
# The sanitizer runtimes intercept b64_ntop(), so --as-needed would drop its real definition.
target_link_libraries(system_libraries INTERFACE "-Wl,--push-state,--no-as-needed,-lresolv,--pop-state")

# This version compiles the BPF programs. It also fixes the name of the library that the
# disassembler loads, and so the dependency of the Debian package.
set(SONDE_LLVM_VERSION 22)
find_program(SONDE_CLANG clang-${SONDE_LLVM_VERSION} REQUIRED)
find_program(SONDE_LLVM_CONFIG llvm-config-${SONDE_LLVM_VERSION} REQUIRED)
execute_process(COMMAND ${SONDE_LLVM_CONFIG} --includedir OUTPUT_VARIABLE llvm_include_directory
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_library(llvm_headers INTERFACE)
target_include_directories(llvm_headers SYSTEM INTERFACE ${llvm_include_directory})
