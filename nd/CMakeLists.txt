find_package(dnnl 3 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)

dl4cpp_module(nd USES core LIBRARIES TBB::tbb hwy::hwy Eigen3::Eigen)
dl4cpp_plugin(onednn DNNL::dnnl TBB::tbb)
target_compile_options(dl4cpp_onednn PRIVATE $<$<CONFIG:Release>:-O1>)

# Integer ops wrap around by definition. Nothing reads errno, and keeping it up to date blocks vectorisation.
target_compile_options(dl4cpp_nd PRIVATE -fwrapv -fno-math-errno)
dl4cpp_source_options("$<$<CONFIG:Release>:-O3;-fno-trapping-math>" src/tensor/convert.cpp)

# Each Highway target is another compilation of every SIMD kernel. These add nothing for float32 over the ones that
# remain, and the kernels' register blocks need vectors of a fixed size.
set(unused_targets HWY_SSSE3 HWY_SSE4 HWY_AVX3_DL HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2 HWY_ALL_SVE HWY_NEON_BF16 HWY_RVV)
list(JOIN unused_targets "+" unused_targets)
target_compile_definitions(dl4cpp_nd PRIVATE "HWY_DISABLED_TARGETS=(${unused_targets})")
# Such a file includes itself once for each target, so it has to be a unit of its own.
file(GLOB simd_sources src/cpu/simd/*.cpp)
set_source_files_properties(${simd_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
