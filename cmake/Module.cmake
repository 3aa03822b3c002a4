set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_LINK_DEPENDS_NO_SHARED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# No module waits for the objects of another.
set(CMAKE_ADD_CUSTOM_COMMAND_DEPENDS_EXPLICIT_ONLY ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)
# GCC spends a twentieth of its time collecting garbage, unless it may take this many kilobytes first.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)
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

# Compiles each folder of a target as one unit. Its files instantiate the same templates, so this takes a third of the time.
function(dl4cpp_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DL4CPP_UNITY_BUILD} UNITY_BUILD_MODE GROUP
                                             UNITY_BUILD_RELOCATABLE ON)
  # GCC takes each file of such a unit for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# libdl4cpp.so holds every module. It is shared because ops, kernels and layers register themselves, and a static link
# would drop the ones that nothing names.
add_library(dl4cpp_library SHARED)
set_target_properties(dl4cpp_library PROPERTIES OUTPUT_NAME dl4cpp LINK_DEPENDS ${PROJECT_BINARY_DIR}/exports.map)
configure_file(cmake/exports.map.in exports.map @ONLY)
target_link_options(dl4cpp_library PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)
target_compile_features(dl4cpp_library INTERFACE cxx_std_20)

# Programs link this under a module's name, so that building one also builds the plug-ins.
add_library(dl4cpp_with_plugins INTERFACE)
target_link_libraries(dl4cpp_with_plugins INTERFACE dl4cpp_library)

# Compiles the calling folder's src/ into the library. It sees the headers of the module that it USES, and of those below.
function(dl4cpp_module name)
  cmake_parse_arguments(arg "" "USES" "LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  add_library(dl4cpp_${name} OBJECT ${sources})
  dl4cpp_unity(dl4cpp_${name})
  target_compile_options(dl4cpp_${name} PRIVATE -fvisibility-inlines-hidden)
  target_precompile_headers(dl4cpp_${name} PRIVATE ${dl4cpp_standard_headers})
  target_include_directories(dl4cpp_${name} PUBLIC include PRIVATE src)
  target_link_libraries(dl4cpp_${name} PRIVATE ${arg_LIBRARIES})
  if(arg_USES)
    target_link_libraries(dl4cpp_${name} PUBLIC dl4cpp_${arg_USES})
  endif()

  target_link_libraries(dl4cpp_library PRIVATE dl4cpp_${name})
  target_include_directories(dl4cpp_library INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  add_library(dl4cpp::${name} ALIAS dl4cpp_with_plugins)
endfunction()

# Builds the calling folder's plugins/<name>.cpp, which the library loads only when it needs the given libraries.
function(dl4cpp_plugin name)
  add_library(dl4cpp_${name} MODULE plugins/${name}.cpp)
  set_target_properties(dl4cpp_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/dl4cpp)
  target_include_directories(dl4cpp_${name} PRIVATE src)
  target_link_libraries(dl4cpp_${name} PRIVATE dl4cpp_library ${ARGN})
  target_link_options(dl4cpp_${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  add_dependencies(dl4cpp_with_plugins dl4cpp_${name})
endfunction()
