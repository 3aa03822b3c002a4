set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)
if(DL4CPP_WARNINGS_AS_ERRORS)
  add_compile_options(-Werror)
endif()

# Parsing these takes half the time of a typical file, so each target parses them once.
set(dl4cpp_standard_headers <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <numeric> <optional>
                            <set> <span> <string> <variant> <vector>)

# Gives some sources options of their own, with which the precompiled headers would not agree.
function(dl4cpp_source_options options)
  set_source_files_properties(${ARGN} PROPERTIES COMPILE_OPTIONS "${options}" SKIP_PRECOMPILE_HEADERS ON)
endfunction()

# Builds the calling folder's src/ as dl4cpp::<name>. Modules are shared libraries because ops, kernels and layers
# register themselves, and a static link would drop the ones that nothing names.
function(dl4cpp_module name)
  cmake_parse_arguments(arg "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  add_library(dl4cpp_${name} SHARED ${sources})
  add_library(dl4cpp::${name} ALIAS dl4cpp_${name})
  # Releases keep source compatibility, not binary, so a program loads only the release that it was built with.
  set_target_properties(dl4cpp_${name} PROPERTIES VERSION ${PROJECT_VERSION})
  target_compile_features(dl4cpp_${name} PUBLIC cxx_std_20)
  target_compile_options(dl4cpp_${name} PRIVATE -fvisibility-inlines-hidden)
  target_precompile_headers(dl4cpp_${name} PRIVATE ${dl4cpp_standard_headers})
  target_include_directories(dl4cpp_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
  target_link_libraries(dl4cpp_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()
