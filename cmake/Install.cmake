# The program, the headers and the CMake package. All libraries go in a folder of their own and find one another by
# relative paths, so the tree can be moved.
include(CMakePackageConfigHelpers)

option(DL4CPP_BUNDLE "Install the third-party libraries too" ON)

set(libraries lib/dl4cpp)
set(package lib/cmake/dl4cpp)

# The same search paths serve the build tree. Rewriting them would leave empty entries there, which mean the working folder.
set(relative BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH)

foreach(module IN ITEMS core nd data eval nn interop run cli)
  set_target_properties(dl4cpp_${module} PROPERTIES EXPORT_NAME ${module} ${relative} $ORIGIN)
  install(TARGETS dl4cpp_${module} EXPORT dl4cpp RUNTIME_DEPENDENCY_SET needed
          LIBRARY DESTINATION ${libraries} INCLUDES DESTINATION include)
  install(DIRECTORY ${module}/include/ DESTINATION include PATTERN internal EXCLUDE)
endforeach()
set_target_properties(dl4cpp PROPERTIES ${relative} "$ORIGIN/../${libraries};$ORIGIN/../lib")
install(TARGETS dl4cpp DESTINATION bin)

if(TARGET dl4cpp_parquet)
  set_target_properties(dl4cpp_parquet PROPERTIES ${relative} $ORIGIN)
  install(TARGETS dl4cpp_parquet RUNTIME_DEPENDENCY_SET needed DESTINATION ${libraries})
endif()

# MPI itself is never bundled: it has to be the one that launches the ranks.
if(TARGET dl4cpp_mpi)
  set_target_properties(dl4cpp_mpi PROPERTIES ${relative} $ORIGIN)
  install(TARGETS dl4cpp_mpi DESTINATION ${libraries})
endif()

if(DL4CPP_BUNDLE)
  install(CODE "if(POLICY CMP0207)\n  cmake_policy(SET CMP0207 NEW)\nendif()")
  install(RUNTIME_DEPENDENCY_SET needed DESTINATION ${libraries}
          PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
  cmake_path(SET environment NORMALIZE "${dnnl_DIR}/../../..")
  install(CODE "block()
    set(environment \"${environment}\")
    set(bundle \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${libraries}\")
    cmake_path(ABSOLUTE_PATH bundle)
    set(destination \"\${bundle}/../../share/dl4cpp/licenses\")
    include(\"${CMAKE_CURRENT_LIST_DIR}/Licenses.cmake\")
  endblock()")
endif()

install(DIRECTORY configs docs examples DESTINATION share/dl4cpp)
install(FILES CHANGELOG.md LICENSE README.md environment.yml DESTINATION share/dl4cpp)

install(EXPORT dl4cpp NAMESPACE dl4cpp:: FILE dl4cpp-targets.cmake DESTINATION ${package})
install(FILES interop/cmake/register_ops.cpp DESTINATION ${package})
configure_file(cmake/dl4cpp-config.cmake.in dl4cpp-config.cmake @ONLY)
write_basic_package_version_file(dl4cpp-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/dl4cpp-config.cmake ${PROJECT_BINARY_DIR}/dl4cpp-config-version.cmake
        DESTINATION ${package})

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME dl4cpp-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
