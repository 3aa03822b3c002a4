# Every build compiles all of this, and replays the seeds and the findings. Only linking `fuzzer` needs Clang.
option(DL4CPP_FUZZ "Build the libFuzzer program" OFF)

file(GLOB sources CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets OBJECT ${sources})
dl4cpp_unity(fuzz_targets)
target_sources(fuzz_targets PRIVATE target.cpp)
target_include_directories(fuzz_targets PUBLIC .. PRIVATE ${PROJECT_SOURCE_DIR}/nn/src ${PROJECT_SOURCE_DIR}/interop/src
                                                  ${PROJECT_SOURCE_DIR}/run/src)
target_include_directories(fuzz_targets SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/interop)
target_precompile_headers(fuzz_targets PRIVATE ${dl4cpp_standard_headers})
target_link_libraries(fuzz_targets PUBLIC dl4cpp::run HighFive::HighFive protobuf::libprotobuf)

find_package(ZLIB REQUIRED)
add_executable(fuzz_tests limits_test.cpp replay_test.cpp text_mutator.cpp)
target_link_libraries(fuzz_tests PRIVATE fuzz_targets layer_cases GTest::gmock GTest::gtest_main ZLIB::ZLIB)
add_test(NAME fuzz COMMAND fuzz_tests --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(fuzz PROPERTIES ENVIRONMENT ${asan_options})

add_library(fuzzer_entry OBJECT fuzzer.cpp)
target_link_libraries(fuzzer_entry PRIVATE fuzz_targets)
if(DL4CPP_FUZZ)
  add_executable(fuzzer text_mutator.cpp)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry fuzz_targets layer_cases)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # It runs between every two inputs.
  set_source_files_properties(text_mutator.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=address,undefined")
endif()
