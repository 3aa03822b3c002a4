find_package(dlpack CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

dl4cpp_module(run USES interop LIBRARIES dlpack::dlpack ZLIB::ZLIB)
target_compile_options(dl4cpp_run PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(dl4cpp_run PRIVATE DL4CPP_VERSION="${PROJECT_VERSION}")
