find_package(yaml-cpp CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(libzip CONFIG REQUIRED)
find_package(Iconv REQUIRED)
find_package(utf8proc CONFIG REQUIRED)

dl4cpp_module(core LIBRARIES yaml-cpp::yaml-cpp nlohmann_json::nlohmann_json libzip::zip Iconv::Iconv utf8proc::utf8proc
                             ${CMAKE_DL_LIBS})

# The test for ASCII is vectorised only at this level.
dl4cpp_source_options($<$<CONFIG:Release>:-O3> src/encoding.cpp)
