find_package(dlpack CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

dl4cpp_module(run PUBLIC dl4cpp::interop PRIVATE dlpack::dlpack ZLIB::ZLIB)
target_compile_options(dl4cpp_run PRIVATE $<$<CONFIG:Release>:-O1>)
set_property(SOURCE src/report/provenance.cpp PROPERTY COMPILE_DEFINITIONS DL4CPP_VERSION="${PROJECT_VERSION}")
