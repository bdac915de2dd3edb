# `cmake --install`, and a Debian package from `cpack`.
include(GNUInstallDirs)
set(data_directory  ${CMAKE_INSTALL_DATADIR})

install(TARGETS sonde)
install(FILES packaging/completion.bash DESTINATION ${data_directory}/bash-completion/completions RENAME sonde)
install(FILES packaging/completion.zsh DESTINATION ${data_directory}/zsh/vendor-completions RENAME _sonde)
install(FILES packaging/sonde.service DESTINATION lib/systemd/system)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs TYPE DOC)

# The man pages are generated at install time, so that a build, and a cross build in particular,
# neither needs lowdown nor runs its own binary. A cross install runs sonde in the emulator.
install(CODE "set(emulator [[${CMAKE_CROSSCOMPILING_EMULATOR}]])
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${PROJECT_SOURCE_DIR}/packaging/manual]]
    [[${PROJECT_BINARY_DIR}/man1]] \${emulator} [[$<TARGET_FILE:sonde>]])")
install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The sonde maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sampling call-graph profiler")
set(CPACK_PACKAGE_DESCRIPTION "sonde gives complete, symbolized stacks for any program with one command,
and every report says how far it can be trusted.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# sonde loads these libraries with dlopen(), so dpkg-shlibdeps does not find them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libarchive13, libncursesw6, libpfm4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libdebuginfod1, libllvm${SONDE_LLVM_VERSION}")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS xdg-utils)
include(CPack)
