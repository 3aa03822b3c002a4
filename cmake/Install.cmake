# The program, the library, the headers and the packages for CMake and pkg-config. All find one another by relative
# paths, so the tree can be moved.
include(CMakePackageConfigHelpers)

option(DL4CPP_BUNDLE "Install private copies of the third-party libraries too" ON)

set(modules core nd data eval nn interop run cli)
set(private lib/dl4cpp)
set(package lib/cmake/dl4cpp)

# The same search paths serve the build tree. Rewriting them would leave empty entries there, which mean the working folder.
set(relative BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH)

install(CODE "file(REMOVE_RECURSE \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${private}\")")
set_target_properties(dl4cpp_library PROPERTIES EXPORT_NAME dl4cpp ${relative} $ORIGIN/dl4cpp)
install(TARGETS dl4cpp_library EXPORT dl4cpp RUNTIME_DEPENDENCY_SET needed
        LIBRARY DESTINATION lib INCLUDES DESTINATION include)
set_target_properties(dl4cpp PROPERTIES ${relative} $ORIGIN/../lib)
install(TARGETS dl4cpp DESTINATION bin)
foreach(module IN LISTS modules)
  install(DIRECTORY ${module}/include/ DESTINATION include PATTERN internal EXCLUDE)
endforeach()

foreach(plugin IN ITEMS curl mpi onednn parquet)
  if(TARGET dl4cpp_${plugin})
    set_target_properties(dl4cpp_${plugin} PROPERTIES ${relative} "$ORIGIN;$ORIGIN/..")
    install(TARGETS dl4cpp_${plugin} RUNTIME_DEPENDENCY_SET needed DESTINATION ${private})
  endif()
endforeach()

if(DL4CPP_BUNDLE)
  add_library(dl4cpp_absent MODULE cmake/absent.c)
  target_link_options(dl4cpp_absent PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/absent.map)
  set_target_properties(dl4cpp_absent PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${private})
  add_dependencies(dl4cpp dl4cpp_absent)
  install(TARGETS dl4cpp_absent DESTINATION ${private})

  # MPI has to be the one that launches the ranks, and curl the one that has the system's certificates and updates.
  set(from_system "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|curl|mpi)\\.so")
  set(absent "^lib(aws-|crypto\\.)")
  install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()")
  install(RUNTIME_DEPENDENCY_SET needed DESTINATION ${private} PRE_EXCLUDE_REGEXES ${from_system} ${absent})
  cmake_path(SET environment NORMALIZE "${TBB_DIR}/../../..")
  install(CODE "block()
    set(environment \"${environment}\")
    set(prefix \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
    cmake_path(ABSOLUTE_PATH prefix)
    set(bundle \"\${prefix}/${private}\")
    set(destination \"\${prefix}/share/dl4cpp/licenses\")
    include(\"${CMAKE_CURRENT_LIST_DIR}/Licenses.cmake\")
    execute_process(COMMAND \"${CMAKE_CURRENT_LIST_DIR}/isolate.sh\" \"\${prefix}\" \"${environment}\" [[${absent}]]
                    COMMAND_ERROR_IS_FATAL ANY)
  endblock()")
endif()

install(DIRECTORY configs docs examples DESTINATION share/dl4cpp)
install(FILES CHANGELOG.md LICENSE README.md environment.yml DESTINATION share/dl4cpp)

install(EXPORT dl4cpp NAMESPACE dl4cpp:: FILE dl4cpp-targets.cmake DESTINATION ${package})
configure_file(cmake/dl4cpp-config.cmake.in dl4cpp-config.cmake @ONLY)
write_basic_package_version_file(dl4cpp-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/dl4cpp-config.cmake ${PROJECT_BINARY_DIR}/dl4cpp-config-version.cmake
        DESTINATION ${package})
configure_file(cmake/dl4cpp.pc.in dl4cpp.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dl4cpp.pc DESTINATION lib/pkgconfig)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME dl4cpp-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
