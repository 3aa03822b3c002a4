find_package(HighFive CONFIG REQUIRED)

dl4cpp_module(nn PUBLIC dl4cpp::eval PRIVATE HighFive::HighFive)
