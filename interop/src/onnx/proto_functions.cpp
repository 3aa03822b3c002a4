#include <onnx/defs/schema.h>
#include <onnx/inliner/inliner.h>
#include <onnx/shape_inference/implementation.h>

#include "onnx/mapper.h"
#include "onnx/proto.h"

namespace dl4cpp::interop::onnx {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<proto::NodeProto>;
using proto::inliner::FunctionId;

/// Counts the nodes that there will be once the model's own functions are inlined. A few bytes of functions that call
/// each other can stand for any number.
class NodeCounter {
 public:
  explicit NodeCounter(const proto::ModelProto& model) {
    for (const proto::FunctionProto& function : model.functions())
      functions_.emplace(FunctionId(function.domain(), function.name()), &function);
  }

  int64_t count(const Nodes& nodes, int depth) const {
    require(depth <= kMaxBodyDepth, "loops, branches and calls are nested past the limit of ", kMaxBodyDepth);
    int64_t total = 0;
    for (const proto::NodeProto& node : nodes) {
      for (auto [own, end] = functions_.equal_range({node.domain(), node.op_type()}); own != end; ++own)
        total += count(own->second->node(), depth + 1);
      for (const proto::AttributeProto& attribute : node.attribute()) {
        if (attribute.has_g()) total += count(attribute.g().node(), depth + 1);
      }
      require(++total <= kMaxNodes, "the graph is past the limit of ", kMaxNodes, " nodes");
    }
    return total;
  }

 private:
  std::multimap<FunctionId, const proto::FunctionProto*> functions_;
};

/// ONNX 1.22 swapped what two modes of Attention's fourth output mean, within the same opset.
bool isAmbiguous(const proto::NodeProto& node) {
  return node.op_type() == "Attention" && node.output_size() == 4 &&
         std::ranges::any_of(node.attribute(), [](const proto::AttributeProto& attribute) {
           return attribute.name() == "qk_matmul_output_mode" && (attribute.i() == 1 || attribute.i() == 2);
         });
}

/// Finds the ops that have no mapper but a body, and gives their nodes the defaults that the inliner would not.
void findDefinedOps(Nodes& nodes, int opset, std::set<FunctionId>& found) {
  for (proto::NodeProto& node : nodes) {
    for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) findDefinedOps(*attribute.mutable_g()->mutable_node(), opset, found);
    }
    const proto::OpSchema* schema = proto::OpSchemaRegistry::Schema(node.op_type(), opset, node.domain());
    if (schema == nullptr || findOpFor(node.op_type()) != nullptr) continue;
    if (!schema->HasFunction() && !schema->HasContextDependentFunction()) continue;
    schema->Verify(node);
    if (isAmbiguous(node)) {
      throw UnsupportedError(str("node ", quote(node.output(0)),
                                 ": modes 1 and 2 of qk_matmul_output mean different "
                                 "things in different releases of ONNX. Export the model without that output."));
    }
    for (const auto& [name, attribute] : schema->attributes()) {
      if (attribute.default_value.has_type() &&
          std::ranges::count(node.attribute(), name, &proto::AttributeProto::name) == 0)
        *node.add_attribute() = attribute.default_value;
    }
    found.emplace(node.domain(), node.op_type());
  }
}

/// The inliner looks for types in the outermost graph alone, also for weights and for inputs that are left out.
void declareTypes(const proto::GraphProto& graph, proto::GraphProto& outermost) {
  for (const proto::TensorProto& tensor : graph.initializer()) {
    proto::ValueInfoProto& info = *outermost.add_value_info();
    info.set_name(tensor.name());
    proto::TypeProto::Tensor& type = *info.mutable_type()->mutable_tensor_type();
    type.set_elem_type(tensor.data_type());
    for (const int64_t size : tensor.dims()) type.mutable_shape()->add_dim()->set_dim_value(size);
  }
  outermost.add_value_info()->mutable_type();
  for (const proto::NodeProto& node : graph.node()) {
    for (const proto::AttributeProto& attribute : node.attribute()) {
      if (!attribute.has_g()) continue;
      const proto::GraphProto& body = attribute.g();
      for (const auto* values : {&body.input(), &body.value_info(), &body.output()})
        outermost.mutable_value_info()->MergeFrom(*values);
      declareTypes(body, outermost);
    }
  }
}

}  // namespace

void inlineFunctions(proto::ModelProto& model, int opset) {
  NodeCounter(model).count(model.graph().node(), 0);
  if (model.functions_size() > 0) proto::inliner::InlineLocalFunctions(model, /*convert_version=*/true);
  // A body may use other such ops, and may depend on the dtypes of its inputs.
  for (std::set<FunctionId> before, defined;; before = std::exchange(defined, {})) {
    findDefinedOps(*model.mutable_graph()->mutable_node(), opset, defined);
    if (defined.empty() || defined == before) return;
    proto::shape_inference::InferShapes(model);
    declareTypes(model.graph(), *model.mutable_graph());
    const auto chosen = proto::inliner::FunctionIdSet::Create({defined.begin(), defined.end()});
    proto::inliner::InlineSelectedFunctions(model, *chosen, nullptr);
  }
}

}  // namespace dl4cpp::interop::onnx
