# The tests parse the JSON output of sonde with json-c.
pkg_check_modules(TEST_LIBRARIES REQUIRED IMPORTED_TARGET cmocka json-c)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC sonde_cmd PkgConfig::TEST_LIBRARIES)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/*_test.c)
foreach(source ${unit_tests})
  # The test of unit/DIRECTORY/MODULE_test.c is named DIRECTORY_MODULE_test.
  string(REGEX REPLACE ".*/([^/]+)/([^/]+)\\.c$" "\\1_\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# Every build compiles the fuzz targets, so that an API change cannot break them unnoticed.
add_custom_target(fuzzers)
add_library(fuzz_support STATIC fuzz/fuzz.c)
target_link_libraries(fuzz_support PUBLIC test_support)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzzer.c)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  if(SONDE_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE fuzz_support)
  add_dependencies(fuzzers ${name})
endforeach()

# The viewer's unit tests use only Node's built-in modules.
add_test(NAME web_test COMMAND node --test test/*.test.js
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web)
set_tests_properties(web_test PROPERTIES LABELS unit TIMEOUT 300)

# Debian's pytest and Selenium are installed for the system's interpreter only.
find_program(SONDE_PYTHON3 python3 HINTS /usr/bin)

string(COMPARE NOTEQUAL "${SONDE_SANITIZERS}" "" is_sanitized)

# Each file is one test, so that ctest can run the files in parallel.
file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/*_test.py)
foreach(source ${e2e_tests})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME e2e_${name} COMMAND ${SONDE_PYTHON3} -B -m pytest -q ${source})
  set_tests_properties(e2e_${name} PROPERTIES LABELS e2e TIMEOUT 900 ENVIRONMENT_MODIFICATION
    "SONDE=set:$<TARGET_FILE:sonde>;SONDE_SANITIZED=set:${is_sanitized}")
endforeach()

# These suites saturate the CPUs or count lost samples, so each runs alone.
cmake_host_system_information(RESULT cpu_count QUERY NUMBER_OF_LOGICAL_CORES)
set_tests_properties(e2e_failure_recovery_test e2e_off_cpu_test e2e_overload_test e2e_servers_test
  PROPERTIES PROCESSORS ${cpu_count})
# The tsan preset runs these suites, which cover every thread that sonde starts.
set_property(TEST e2e_attach_test e2e_continuous_test e2e_perf_data_test e2e_tui_test
  APPEND PROPERTY LABELS threads)
# These start many threads (Chromium, a JVM, a fork loop), so only one of them runs at a time.
set_tests_properties(e2e_attach_test e2e_continuous_test e2e_runtimes_test e2e_viewer_test
  e2e_viewer_colors_test PROPERTIES RESOURCE_LOCK many_threads)

# Compiles bad_frame.c with -D${kind} and the stack-frame checks of the sample path. The output
# must match expected_pattern.
function(add_frame_test kind expected_pattern)
  list(JOIN sample_path_flags " " flags)
  list(JOIN check_frames " " check)
  list(JOIN check_frames_script " " script)
  add_test(NAME frame_${kind} COMMAND sh -c "${CMAKE_C_COMPILER} -O2 -Werror ${flags} -D${kind} \
    -c ${CMAKE_CURRENT_SOURCE_DIR}/programs/bad_frame.c -o ${kind}.o && \
    ${check} -DOBJECTS=${kind}.o ${script} && echo accepted")
  set_tests_properties(frame_${kind} PROPERTIES PASS_REGULAR_EXPRESSION "${expected_pattern}")
endfunction()
add_frame_test(PLAIN accepted)
add_frame_test(VLA "error.*vla")
add_frame_test(DYNAMIC "error.*alloca")
add_frame_test(OVERSIZED "error.*frame-larger-than")
add_frame_test(REALIGNED "realigned|error.*stack-usage")
