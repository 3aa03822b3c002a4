add_test(NAME layering COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layering_test.sh)

add_test(NAME dev COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/setup_test.sh)
set_tests_properties(dev PROPERTIES SKIP_RETURN_CODE 77)

# A program that links sanitized libraries would need the same flags.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh installed ${PROJECT_BINARY_DIR}
                                -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
endif()
