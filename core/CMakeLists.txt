find_package(yaml-cpp CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(libzip CONFIG REQUIRED)

dl4cpp_module(core PRIVATE yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json libzip::zip)
