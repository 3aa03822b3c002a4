# The samples of the README and the manual. Those in C++ become one source file, and the test reads the others itself.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
file(GLOB preludes CONFIGURE_DEPENDS given/*.inc)
add_custom_command(
  OUTPUT cpp_samples.cpp
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" "-DPRELUDES=${preludes}" -DROOT=${PROJECT_SOURCE_DIR}
          -DOUTPUT=cpp_samples.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/gather_samples.cmake
  DEPENDS gather_samples.cmake ${pages} ${preludes}
  VERBATIM)
# A sample ends with results that it has no use for.
set_source_files_properties(cpp_samples.cpp PROPERTIES COMPILE_OPTIONS -Wno-unused)

add_executable(docs_tests samples_test.cpp cpp_samples.cpp)
target_include_directories(docs_tests PRIVATE ..)
target_link_libraries(docs_tests PRIVATE dl4cpp::cli Eigen3::Eigen GTest::gtest_main)
add_test(NAME docs COMMAND docs_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
