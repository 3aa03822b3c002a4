find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)

# The work under test happens in the libraries, and unoptimised test code compiles several times faster.
add_compile_options(-O0)

# Builds tests/<module>/ as <module>_tests, which may include the module's private headers.
function(dl4cpp_tests module)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${module}/*.cpp)
  add_executable(${module}_tests ${sources})
  target_include_directories(${module}_tests PRIVATE . ${PROJECT_SOURCE_DIR}/${module}/src)
  target_link_libraries(${module}_tests PRIVATE dl4cpp::${module} GTest::gmock GTest::gtest_main rapidcheck ${ARGN})
  add_test(NAME ${module} COMMAND ${module}_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${module} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

dl4cpp_tests(core)
dl4cpp_tests(eval)
find_package(hwy CONFIG REQUIRED)
dl4cpp_tests(nd Eigen3::Eigen hwy::hwy)
dl4cpp_tests(interop)
target_include_directories(interop_tests PRIVATE ${PROJECT_SOURCE_DIR}/nd/src)

find_package(ZLIB REQUIRED)
dl4cpp_tests(data ZLIB::ZLIB)
find_package(HighFive CONFIG REQUIRED)
dl4cpp_tests(nn HighFive::HighFive)
dl4cpp_tests(cli)
target_compile_definitions(cli_tests PRIVATE DL4CPP_PROGRAM="$<TARGET_FILE:dl4cpp>")
add_dependencies(cli_tests dl4cpp)
