find_package(HighFive CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

dl4cpp_module(nn PUBLIC dl4cpp::eval PRIVATE HighFive::HighFive ZLIB::ZLIB)
