name: dl4cpp
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx=14
  - cmake
  - ninja
  - ccache
  - mold
  - clang-tools=22
  # Kernels and threads. The threadpool build of oneDNN runs on TBB, so the process has one pool.
  - onednn=3.13.4=threadpool*
  - tbb-devel
  - eigen
  - libhwy
  # Files and the command line
  - hdf5
  - highfive
  - yaml-cpp
  - nlohmann_json
  - cli11
  - libprotobuf
  - libonnx=1.22
  - dlpack
  - libzip
  - expat
  - zlib
  - libjpeg-turbo
  - libpng
  - libtiff
  - libwebp-base
  - fast_float
  - libiconv
  - libutf8proc
  # Downloads and the server. The server sets its limits through inner calls of this version.
  - libcurl
  - cpp-httplib=0.43
  # It is loaded only for a Parquet file.
  - libduckdb
  # Training across machines
  - openmpi
  # Tests
  - gtest
  - gmock
  - rapidcheck
  - benchmark
