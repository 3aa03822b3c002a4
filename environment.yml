name: dl4cpp
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx=14
  - sysroot_linux-64=2.34 # This is the oldest glibc that the archive runs on.
  - cmake
  - ninja
  - ccache
  - mold
  - patchelf>=0.19
  - clang-tools=22
  # Kernels and threads. oneDNN is loaded only for bfloat16, and its threadpool build runs on our threads.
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
