find_package(Threads REQUIRED)

dl4cpp_module(data PUBLIC dl4cpp::nd PRIVATE Threads::Threads)
