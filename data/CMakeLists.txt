find_package(EXPAT REQUIRED)
find_package(FastFloat CONFIG REQUIRED)
find_package(HighFive CONFIG REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(WebP CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

dl4cpp_module(data USES nd LIBRARIES FastFloat::fast_float HighFive::HighFive JPEG::JPEG PNG::PNG Threads::Threads ZLIB::ZLIB
                                     EXPAT::EXPAT utf8proc::utf8proc TIFF::TIFF WebP::webp)

# Their loops over pixels are vectorised only at this level.
dl4cpp_source_options($<$<NOT:$<CONFIG:Debug>>:-O3> src/normalize/scaling.cpp src/images/pixels.cpp
                      src/images/resize.cpp src/images/pillow.cpp src/images/image_encoder.cpp src/pipeline/augment.cpp)

# Without DuckDB the plug-in is left out, and a Parquet file then says so.
find_library(DUCKDB_LIBRARY duckdb)
if(DUCKDB_LIBRARY)
  dl4cpp_plugin(parquet ${DUCKDB_LIBRARY})
endif()
