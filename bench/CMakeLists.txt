# Benchmarks are built only by name.
add_executable(tensor_bench EXCLUDE_FROM_ALL tensors/tensor_bench.cpp)
target_link_libraries(tensor_bench PRIVATE dl4cpp::nd)
