cmake_minimum_required(VERSION 3.25)
project(dl4cpp VERSION 0.2.0 LANGUAGES C CXX)

option(DL4CPP_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(DL4CPP_UNITY_BUILD "Compile each folder as one unit" ON)
option(DL4CPP_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

include(cmake/Module.cmake)

add_subdirectory(core)
add_subdirectory(nd)
add_subdirectory(data)
add_subdirectory(eval)
add_subdirectory(nn)
add_subdirectory(interop)
add_subdirectory(run)
add_subdirectory(cli)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Install.cmake)
endif()

if(DL4CPP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/package)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
