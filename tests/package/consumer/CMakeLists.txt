cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(DL4CPP_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(dl4cpp GIT_REPOSITORY ${DL4CPP_REPOSITORY} GIT_TAG ${DL4CPP_COMMIT})
  FetchContent_MakeAvailable(dl4cpp)
else()
  find_package(dl4cpp REQUIRED)
endif()

add_executable(digits ../../../examples/digits.cpp)
target_link_libraries(digits PRIVATE dl4cpp::nn)

add_executable(from_c ../../../examples/from_c.c)
target_link_libraries(from_c PRIVATE dl4cpp::run)
