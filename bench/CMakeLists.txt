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

add_executable(serve_bench EXCLUDE_FROM_ALL speed/serve_bench.cpp)
target_link_libraries(serve_bench PRIVATE dl4cpp::run)
target_compile_definitions(serve_bench PRIVATE DL4CPP_PROGRAM="$<TARGET_FILE:dl4cpp>")
add_dependencies(serve_bench dl4cpp)

add_executable(gan_bench EXCLUDE_FROM_ALL speed/gan_bench.cpp)
target_link_libraries(gan_bench PRIVATE dl4cpp::nn)
