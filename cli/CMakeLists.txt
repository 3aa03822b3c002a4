find_package(CLI11 CONFIG REQUIRED)
find_package(CURL REQUIRED)
find_package(Threads REQUIRED)

dl4cpp_module(cli USES run LIBRARIES CLI11::CLI11 Threads::Threads)
dl4cpp_plugin(curl CURL::libcurl)
target_compile_definitions(dl4cpp_cli PRIVATE DL4CPP_VERSION="${PROJECT_VERSION}")
# The header alone is taken, since its CMake package would bring in TLS.
find_path(HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
target_include_directories(dl4cpp_cli SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
target_compile_options(dl4cpp_cli PRIVATE $<$<CONFIG:Release>:-O1>)
# CLI11 is slow to optimise, and runs once.
dl4cpp_source_options(-O0 src/command_line.cpp)

add_executable(dl4cpp main.cpp)
target_link_libraries(dl4cpp PRIVATE dl4cpp::cli)
