find_package(HighFive CONFIG REQUIRED)

dl4cpp_module(interop USES nn LIBRARIES HighFive::HighFive)

find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()
set(schema ${CMAKE_CURRENT_SOURCE_DIR}/src/tensorflow/dl4cpp_graph_def.proto)
add_custom_command(
  OUTPUT dl4cpp_graph_def.pb.h dl4cpp_graph_def.pb.cc
  COMMAND protobuf::protoc --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/src/tensorflow --cpp_out=. ${schema}
  DEPENDS ${schema})
target_sources(dl4cpp_interop PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/dl4cpp_graph_def.pb.cc)
target_include_directories(dl4cpp_interop SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
find_package(ONNX CONFIG REQUIRED)
target_link_libraries(dl4cpp_interop PRIVATE protobuf::libprotobuf ONNX::onnx ONNX::onnx_proto)

# The importers only say which layers and ops to apply, and compile much faster with less optimisation.
target_compile_options(dl4cpp_interop PRIVATE $<$<CONFIG:Release>:-O1>)
dl4cpp_source_options(-w ${CMAKE_CURRENT_BINARY_DIR}/dl4cpp_graph_def.pb.cc)
