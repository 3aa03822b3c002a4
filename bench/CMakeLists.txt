# Benchmarks are built only by name.
add_executable(tensor_bench EXCLUDE_FROM_ALL tensors/tensor_bench.cpp)
target_link_libraries(tensor_bench PRIVATE dl4cpp::nd)

add_executable(read_bench EXCLUDE_FROM_ALL data/read_bench.cpp)
target_link_libraries(read_bench PRIVATE dl4cpp::data)

add_executable(row_bench EXCLUDE_FROM_ALL data/row_bench.cpp)
target_link_libraries(row_bench PRIVATE dl4cpp::data)

add_executable(growth_bench EXCLUDE_FROM_ALL speed/growth_bench.cpp)
target_link_libraries(growth_bench PRIVATE dl4cpp::nn)

add_executable(predict_bench EXCLUDE_FROM_ALL speed/predict_bench.cpp)
target_link_libraries(predict_bench PRIVATE dl4cpp::run)

add_executable(pretrained_probe EXCLUDE_FROM_ALL pretrained/probe.cpp)
target_link_libraries(pretrained_probe PRIVATE dl4cpp::interop)
