find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)

# The work under test happens in the libraries, and unoptimised test code compiles several times faster.
add_compile_options(-O0)
# A test of an error has no use for the result.
add_compile_options(-Wno-unused-result)

# The stand-in stack that finds use after return does not keep the alignment that GCC assumes for 512-bit vectors.
# Protobuf's headers mark the spare room of its lists, and its library, built without the sanitizer, fills that unmarked.
set(asan_options ASAN_OPTIONS=detect_stack_use_after_return=0:detect_container_overflow=0)

# The table of layer cases serves the tests of nn, of ONNX's export and of the fuzzer.
file(GLOB layer_cases CONFIGURE_DEPENDS nn/layers/*_cases.cpp)
add_library(layer_cases OBJECT ${layer_cases})
target_include_directories(layer_cases PRIVATE .)
target_link_libraries(layer_cases PRIVATE dl4cpp::nn)

# Builds tests/<module>/ as <module>_tests, which may include the module's private headers.
function(dl4cpp_tests module)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${module}/*.cpp)
  list(REMOVE_ITEM sources ${layer_cases})
  add_executable(${module}_tests ${sources})
  dl4cpp_unity(${module}_tests)
  target_include_directories(${module}_tests PRIVATE . ${PROJECT_SOURCE_DIR}/${module}/src)
  target_link_libraries(${module}_tests PRIVATE dl4cpp::${module} GTest::gmock GTest::gtest_main rapidcheck ${ARGN})
  target_precompile_headers(${module}_tests PRIVATE ${dl4cpp_standard_headers} <gmock/gmock.h>)
  add_test(NAME ${module} COMMAND ${module}_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${module} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1;${asan_options}")
endfunction()

dl4cpp_tests(core)
dl4cpp_tests(eval)
find_package(hwy CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
dl4cpp_tests(nd Eigen3::Eigen hwy::hwy TBB::tbb)
file(GLOB op_cases CONFIGURE_DEPENDS nd/ops/*_cases.cpp)
add_executable(export_op_cases EXCLUDE_FROM_ALL tools/export_op_cases.cpp ${op_cases})
target_include_directories(export_op_cases PRIVATE . ${PROJECT_SOURCE_DIR}/nd/src)
target_link_libraries(export_op_cases PRIVATE dl4cpp::nd GTest::gtest)

# The schedulers have a program of their own, so that the tsan preset has little to build.
add_executable(threads_tests threads/parallel_test.cpp)
target_include_directories(threads_tests PRIVATE ${PROJECT_SOURCE_DIR}/nd/src)
target_link_libraries(threads_tests PRIVATE dl4cpp_core dl4cpp_nd GTest::gmock GTest::gtest_main)
add_test(NAME threads COMMAND threads_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(threads PROPERTIES ENVIRONMENT TSAN_OPTIONS=suppressions=tests/threads/tsan.supp)

find_package(HighFive CONFIG REQUIRED)
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
find_package(ONNX CONFIG REQUIRED)
dl4cpp_tests(interop HighFive::HighFive layer_cases ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)

find_package(ZLIB REQUIRED)
dl4cpp_tests(data ZLIB::ZLIB)
dl4cpp_tests(nn HighFive::HighFive layer_cases)
find_package(dlpack CONFIG REQUIRED)
dl4cpp_tests(run dlpack::dlpack)
dl4cpp_tests(cli)
target_compile_definitions(cli_tests PRIVATE DL4CPP_PROGRAM="$<TARGET_FILE:dl4cpp>")
add_dependencies(cli_tests dl4cpp)
add_subdirectory(fuzz)

add_subdirectory(docs)

find_program(PYTHON_PROGRAM python3)
if(PYTHON_PROGRAM)
  add_test(NAME browser COMMAND ${PYTHON_PROGRAM} ${CMAKE_CURRENT_SOURCE_DIR}/browser/pages_test.py $<TARGET_FILE:dl4cpp>)
  add_test(NAME serve COMMAND ${PYTHON_PROGRAM} ${CMAKE_CURRENT_SOURCE_DIR}/serve/serve_test.py $<TARGET_FILE:dl4cpp>)
  set_tests_properties(serve PROPERTIES TIMEOUT 300)
  set_tests_properties(browser PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
endif()

if(TARGET dl4cpp_mpi AND MPIEXEC_EXECUTABLE)
  add_executable(mpi_tests mpi/launch_test.cpp mpi/ranks_test.cpp)
  target_include_directories(mpi_tests PRIVATE .)
  target_link_libraries(mpi_tests PRIVATE dl4cpp::nn GTest::gmock GTest::gtest_main)
  target_compile_definitions(mpi_tests PRIVATE DL4CPP_MPIRUN="${MPIEXEC_EXECUTABLE}" DL4CPP_PROGRAM="$<TARGET_FILE:dl4cpp>")
  add_dependencies(mpi_tests dl4cpp)
  add_test(NAME mpi COMMAND mpi_tests --gtest_brief=1 --gtest_filter=-OnRanks.* WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
