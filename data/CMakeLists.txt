find_package(FastFloat CONFIG REQUIRED)
find_package(HighFive CONFIG REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(WebP CONFIG REQUIRED)
find_package(utf8proc CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

dl4cpp_module(data PUBLIC dl4cpp::nd
                   PRIVATE FastFloat::fast_float HighFive::HighFive JPEG::JPEG PNG::PNG Threads::Threads ZLIB::ZLIB
                           utf8proc::utf8proc TIFF::TIFF WebP::webp ${CMAKE_DL_LIBS})

# Their loops over pixels are vectorised only at this level.
dl4cpp_source_options($<$<NOT:$<CONFIG:Debug>>:-O3> src/normalize/scaling.cpp src/images/pixels.cpp
                      src/images/resize.cpp src/images/image_encoder.cpp src/pipeline/augment.cpp)

# A reader whose library is absent is left out, and a file that needs it then says so.
function(dl4cpp_reader name library)
  find_library(${library}_LIBRARY ${library})
  if(NOT ${library}_LIBRARY)
    return()
  endif()
  cmake_path(GET ${library}_LIBRARY PARENT_PATH folder)
  add_library(dl4cpp_${name} MODULE plugins/${name}.cpp)
  target_include_directories(dl4cpp_${name} PRIVATE src)
  target_include_directories(dl4cpp_${name} SYSTEM PRIVATE ${folder}/../include)
  target_link_libraries(dl4cpp_${name} PRIVATE ${${library}_LIBRARY})
  add_dependencies(dl4cpp_data dl4cpp_${name})
endfunction()

dl4cpp_reader(parquet duckdb)
dl4cpp_reader(excel freexl)
