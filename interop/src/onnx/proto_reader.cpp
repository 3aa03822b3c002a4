#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>
#include <onnx/version_converter/convert.h>

#include "errors.h"
#include "onnx/mapper.h"
#include "onnx/proto.h"

namespace dl4cpp::interop::onnx {
namespace {

/// The mappers know each op from this version on. ONNX's library converts an older model.
constexpr int kOldestOpset = 7;

bool isDefaultDomain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

int opsetOf(const proto::ModelProto& model) {
  const int newest = proto::OpSchemaRegistry::DomainToVersionRange::Instance().LastReleaseVersionMap().at("");
  for (const proto::OperatorSetIdProto& used : model.opset_import()) {
    if (!isDefaultDomain(used.domain())) continue;
    if (used.version() >= 1 && used.version() <= newest) return static_cast<int>(used.version());
    throw UnsupportedError(str("this model has opset ", used.version(), ", but dl4cpp knows those up to ", newest,
                               ". Export it with one of those."));
  }
  return newest;
}

/// Runs a call of ONNX's library, whose errors are all about the model.
template <class Action>
void checking(const Action& action) {
  try {
    action();
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    // A failed assertion starts with its place in the library's source.
    const std::string_view message = error.what();
    const size_t cause = message.rfind("` failed: ");
    throw InputError(std::string(cause == std::string_view::npos ? message : message.substr(cause + 10)));
  }
}

ValueDef valueOf(const proto::ValueInfoProto& info) {
  const proto::TypeProto::Tensor& type = info.type().tensor_type();
  ValueDef value{info.name(), findDataType(type.elem_type())};
  if (type.has_shape()) value.shape.emplace();
  for (const proto::TensorShapeProto::Dimension& size : type.shape().dim())
    value.shape->push_back(size.has_dim_value() && size.dim_value() >= 0 ? size.dim_value() : -1);
  return value;
}

class Reader {
 public:
  Reader(int opset, std::filesystem::path folder) : opset_(opset), folder_(std::move(folder)) {}

  /// Each tensor is freed in `graph` once it has been read, so that the weights are in memory once.
  GraphDef read(proto::GraphProto& graph) const {
    GraphDef def;
    std::set<std::string> initialized;
    for (proto::TensorProto& tensor : *graph.mutable_initializer()) {
      initialized.insert(tensor.name());
      add(def, {"Constant", {}, {tensor.name()}}, [&](NodeDef& node) { node.attributes.set({"value", take(tensor)}); });
    }
    for (const proto::SparseTensorProto& tensor : graph.sparse_initializer())
      def.nodes.push_back({.op = "Constant", .outputs = {tensor.values().name()}, .unsupported = "sparse tensors"});
    for (const proto::ValueInfoProto& input : graph.input()) {
      if (!initialized.contains(input.name())) def.inputs.push_back(valueOf(input));
    }
    for (proto::NodeProto& node : *graph.mutable_node()) {
      add(def,
          {node.op_type(), {node.input().begin(), node.input().end()}, {node.output().begin(), node.output().end()}},
          [&](NodeDef& own) { fill(own, node); });
    }
    for (const proto::ValueInfoProto& output : graph.output()) def.outputs.push_back(valueOf(output));
    return def;
  }

 private:
  /// What a node lacks is only noted, since no output may need it.
  static void add(GraphDef& graph, NodeDef node, const std::function<void(NodeDef&)>& complete) {
    inPart("node", node.name(), [&] {
      try {
        complete(node);
      } catch (const UnsupportedError& error) {
        node.unsupported = error.message();
      }
    });
    graph.nodes.push_back(std::move(node));
  }

  Tensor take(proto::TensorProto& tensor) const { return tensorOf(std::exchange(tensor, {}), folder_); }

  void fill(NodeDef& def, proto::NodeProto& node) const {
    if (!isDefaultDomain(node.domain())) throw UnsupportedError(str("op ", node.domain(), '.', def.op));
    const proto::OpSchema* schema = proto::OpSchemaRegistry::Schema(def.op, opset_);
    if (schema == nullptr || !isSupported(def.op)) throw UnsupportedError("op " + def.op);
    if (def.op == "Scan" && opset_ < 9) throw UnsupportedError("op Scan with a batch axis, as in opset 8");
    if (!schema->Deprecated()) checking([&] { schema->Verify(node); });
    for (const auto& [name, attribute] : schema->attributes()) {
      if (proto::AttributeProto fallback = attribute.default_value; fallback.has_type()) setAttribute(def, fallback);
    }
    for (proto::AttributeProto& attribute : *node.mutable_attribute()) setAttribute(def, attribute);
    for (const char* name : {"to", "dtype", "output_dtype", "output_datatype"}) {
      const int64_t number = def.attributes.has(name) ? def.attributes.integer(name) : 0;
      if (number != 0 && !findDataType(number)) throw UnsupportedError(describeDataType(number));
    }
  }

  void setAttribute(NodeDef& def, proto::AttributeProto& attribute) const {
    const auto set = [&](auto value) { def.attributes.set({attribute.name(), std::move(value)}); };
    switch (attribute.type()) {
      case proto::AttributeProto::INT:
        return set(attribute.i());
      case proto::AttributeProto::FLOAT:
        return set(static_cast<double>(attribute.f()));
      case proto::AttributeProto::STRING:
        return set(attribute.s());
      case proto::AttributeProto::TENSOR:
        return set(take(*attribute.mutable_t()));
      case proto::AttributeProto::INTS:
        return set(Shape(attribute.ints().begin(), attribute.ints().end()));
      case proto::AttributeProto::FLOATS:
        return set(array(std::vector(attribute.floats().begin(), attribute.floats().end())));
      case proto::AttributeProto::STRINGS:
        return set(array(Names(attribute.strings().begin(), attribute.strings().end())));
      case proto::AttributeProto::GRAPH:
        return def.bodies.push_back({attribute.name(), read(*attribute.mutable_g())});
      case proto::AttributeProto::TYPE_PROTO:
        return;  // It only declares what an empty optional would hold.
      default:
        throw UnsupportedError(str("attribute ", quote(attribute.name()), " of ", def.op));
    }
  }

  int opset_;
  std::filesystem::path folder_;
};

}  // namespace

ModelDef parseModel(std::string_view bytes, const std::filesystem::path& folder) {
  proto::ModelProto model;
  require(model.ParseFromString(bytes) && model.has_graph(), "this is damaged, or is no ONNX model.");
  const int opset = std::max(opsetOf(model), kOldestOpset);
  checking([&] {
    if (opsetOf(model) < opset) {
      proto::shape_inference::InferShapes(model);
      model = proto::version_conversion::ConvertVersion(model, opset);
    }
    inlineFunctions(model, opset);
  });
  ModelDef def{Reader(opset, folder).read(*model.mutable_graph()), opset};
  for (const proto::StringStringEntryProto& entry : model.metadata_props()) def.metadata[entry.key()] = entry.value();
  return def;
}

}  // namespace dl4cpp::interop::onnx
