cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(DL4CPP_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(dl4cpp GIT_REPOSITORY ${DL4CPP_REPOSITORY} GIT_TAG ${DL4CPP_COMMIT})
  FetchContent_MakeAvailable(dl4cpp)
else()
  find_package(dl4cpp REQUIRED)
endif()

add_executable(digits ../../../examples/digits.cpp)
target_link_libraries(digits PRIVATE dl4cpp::nn)

add_executable(load_graph load_graph.cpp)
target_link_libraries(load_graph PRIVATE dl4cpp::interop)
target_link_options(load_graph PRIVATE LINKER:--as-needed)
