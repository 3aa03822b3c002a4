find_package(ZLIB REQUIRED)

dl4cpp_module(run PUBLIC dl4cpp::interop PRIVATE ZLIB::ZLIB)
target_compile_options(dl4cpp_run PRIVATE $<$<CONFIG:Release>:-O1>)
