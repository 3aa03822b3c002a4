find_package(HighFive CONFIG REQUIRED)

dl4cpp_module(interop PUBLIC dl4cpp::nn PRIVATE HighFive::HighFive)
