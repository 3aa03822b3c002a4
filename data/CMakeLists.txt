find_package(FastFloat CONFIG REQUIRED)
find_package(HighFive CONFIG REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

dl4cpp_module(data PUBLIC dl4cpp::nd
                   PRIVATE FastFloat::fast_float HighFive::HighFive JPEG::JPEG PNG::PNG Threads::Threads ZLIB::ZLIB
                           utf8proc::utf8proc)

# Their loops over pixels are vectorised only at this level.
dl4cpp_source_options($<$<NOT:$<CONFIG:Debug>>:-O3> src/normalize/scaling.cpp src/images/pixels.cpp
                      src/images/resize.cpp src/images/image_encoder.cpp src/pipeline/prepare.cpp)
