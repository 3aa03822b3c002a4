# What `./dev fuzz` needs besides the toolchain: GCC has no libFuzzer.
name: dl4cpp-fuzz
channels:
  - conda-forge
dependencies:
  - clang-22
  - compiler-rt=22
  - llvm-tools=22 # For llvm-symbolizer, which puts names on stack traces.
