find_package(CLI11 CONFIG REQUIRED)
find_package(CURL 7.87 REQUIRED)

dl4cpp_module(cli PUBLIC dl4cpp::run PRIVATE CLI11::CLI11 CURL::libcurl)
set_property(SOURCE src/command_line.cpp PROPERTY COMPILE_DEFINITIONS DL4CPP_VERSION="${PROJECT_VERSION}")
target_compile_options(dl4cpp_cli PRIVATE $<$<CONFIG:Release>:-O1>)
# CLI11 is slow to optimise, and runs once.
dl4cpp_source_options(-O0 src/command_line.cpp)

add_executable(dl4cpp main.cpp)
target_link_libraries(dl4cpp PRIVATE dl4cpp::cli)
