#include "dl4cpp/core/error.h"
#include "dl4cpp/core/text.h"
#include "onnx/proto.h"

namespace dl4cpp::interop::onnx {
namespace {

/// ONNX 1.15 introduced this version, together with opset 20.
constexpr int kIrVersion = 9;

void write(const GraphDef& def, proto::GraphProto& graph);

void write(const nd::Tensor& array, proto::TensorProto& tensor) {
  tensor.set_data_type(static_cast<int>(numberOf(array.dtype())));
  for (const int64_t size : array.shape()) tensor.add_dims(size);
  if (array.dtype() == nd::DataType::String) {
    for (const std::string& text : array.toVector<std::string>()) tensor.add_string_data(text);
  } else {
    tensor.set_raw_data(static_cast<const char*>(array.contiguous().rawData()),
                        array.size() * nd::sizeOf(array.dtype()));
  }
}

void write(const ValueDef& value, proto::ValueInfoProto& info) {
  info.set_name(value.name);
  proto::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int>(numberOf(value.dtype.value())));
  proto::TensorShapeProto& shape = *type.mutable_shape();
  for (size_t free = 0; const int64_t size : value.shape.value()) {
    proto::TensorShapeProto::Dimension& axis = *shape.add_dim();
    if (size >= 0) axis.set_dim_value(size);
    if (size < 0 && !value.axisNames.at(free++).empty()) axis.set_dim_param(value.axisNames[free - 1]);
  }
}

void write(const nd::Attribute& own, proto::AttributeProto& attribute) {
  attribute.set_name(own.name);
  if (const auto* number = std::get_if<int64_t>(&own.value)) {
    attribute.set_type(proto::AttributeProto::INT);
    attribute.set_i(*number);
  } else if (const auto* real = std::get_if<double>(&own.value)) {
    attribute.set_type(proto::AttributeProto::FLOAT);
    attribute.set_f(static_cast<float>(*real));
  } else if (const auto* text = std::get_if<std::string>(&own.value)) {
    attribute.set_type(proto::AttributeProto::STRING);
    attribute.set_s(*text);
  } else {
    attribute.set_type(proto::AttributeProto::INTS);
    for (const int64_t item : std::get<nd::Shape>(own.value)) attribute.add_ints(item);
  }
}

void write(const NodeDef& def, proto::NodeProto& node) {
  node.set_op_type(def.op);
  for (const std::string& name : def.inputs) node.add_input(name);
  for (const std::string& name : def.outputs) node.add_output(name);
  for (const nd::Attribute& attribute : def.attributes.items()) write(attribute, *node.add_attribute());
  for (const auto& [name, body] : def.bodies) {
    proto::AttributeProto& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(proto::AttributeProto::GRAPH);
    write(body, *attribute.mutable_g());
  }
}

void write(const GraphDef& def, proto::GraphProto& graph) {
  graph.set_name("dl4cpp");
  for (const ValueDef& input : def.inputs) write(input, *graph.add_input());
  for (const ValueDef& output : def.outputs) write(output, *graph.add_output());
  for (const NodeDef& node : def.nodes) {
    if (node.op != "Constant") {
      write(node, *graph.add_node());
      continue;
    }
    proto::TensorProto& tensor = *graph.add_initializer();
    tensor.set_name(node.name());
    write(node.attributes.tensor("value"), tensor);
  }
}

}  // namespace

std::string serialize(const ModelDef& model) {
  proto::ModelProto file;
  file.set_ir_version(kIrVersion);
  file.set_producer_name("dl4cpp");
  file.add_opset_import()->set_version(model.opset);
  write(model.graph, *file.mutable_graph());
  for (const auto& [key, value] : model.metadata) {
    proto::StringStringEntryProto& entry = *file.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  if (file.ByteSizeLong() > kMaxFileBytes)
    throw UnsupportedError("this model is past the limit of 2 GiB of an ONNX file.");
  return file.SerializeAsString();
}

}  // namespace dl4cpp::interop::onnx
