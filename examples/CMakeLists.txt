# Each file here is a program, which the tests run from the repository's root.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.c)
add_custom_target(examples)
# Their work happens in the libraries, and unoptimised code compiles several times faster.
add_compile_options(-O0)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${source})
  target_link_libraries(example_${name} PRIVATE dl4cpp::cli)
  add_dependencies(examples example_${name})
  add_test(NAME example_${name} COMMAND example_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
set_target_properties(example_from_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
set_tests_properties(example_from_c PROPERTIES PASS_REGULAR_EXPRESSION "\"prediction\":\"setosa\"")
