#include "graph/graph_layer.h"

#include <algorithm>

#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/nd/internal/graph_parts.h"
#include "dl4cpp/nd/internal/recording.h"

namespace dl4cpp::interop {
namespace {

const bool kRegistered = nn::Layer::registry().addUnlisted<GraphLayer>("graph");

bool has(const GraphLayer::Names& names, const std::string& name) { return std::ranges::count(names, name) > 0; }

std::optional<int64_t> batchSizeOf(const nd::Graph& graph, const std::string& input) {
  const int64_t stated = graph.shapeOf(input).value_or(nd::Shape{-1}).at(0);
  return stated > 0 ? std::optional(stated) : std::nullopt;
}

nd::Graph graphOf(const GraphLayer::Description& description) {
  return nd::graphFromTree(parseSavedJson(description.graph, {"graph"}));
}

}  // namespace

std::optional<int64_t> GraphLayer::batchSize() const {
  return batchSizeOf(graphOf(description_), description_.inputs.at(0));
}

void GraphLayer::Description::fields(Fields& f) {
  f("graph", graph, "The ops and their constants, as JSON.").required();
  f("feeds", inputs, "The placeholders that the layer's inputs feed.").required();
  f("weights", weights, "The placeholders that its parameters feed.");
  f("frozen", frozen, "Those of the weights that are not trained.");
  f("channels_last", channelsLast, "The inputs and the output that have their channels last in the graph.");
}

void GraphLayer::fields(Fields& f) {
  description_.fields(f);
  TrainableLayer::fields(f);
}

nn::InputType GraphLayer::setUp(nn::Setup& setup) {
  graph_ = graphOf(description_);
  if (setup.inputs().size() != description_.inputs.size() || graph_.outputs().size() != 1) {
    setup.fail("inputs", str("the graph takes ", description_.inputs, " and must give one output."));
  }
  for (size_t i = 0; i < description_.weights.size(); ++i) {
    const nd::Shape shape = graph_.shapeOf(description_.weights[i]).value_or(nd::Shape());
    using enum nn::Parameter::Role;
    // As is usual, biases and gains take no weight decay.
    setup
        .declare({str('W', i), shape,
                  has(description_.frozen, description_.weights[i]) ? Statistic
                  : shape.size() > 1                                ? Weight
                                                                    : Plain})
        .init = nn::WeightInit::Zero;
  }
  // A size that is the same for two stand-ins does not depend on them.
  const bool hasImages = std::ranges::any_of(setup.inputs(), [](const auto& input) { return input.extent.size() > 1; });
  nd::Shape shape = outputShape(setup.inputs(), hasImages ? 64 : 8);
  const nd::Shape other = outputShape(setup.inputs(), hasImages ? 128 : 16);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != other.at(axis)) shape[axis] = nn::kUnknown;
  }
  return {shape[1], {shape.begin() + 2, shape.end()}};
}

nd::Shape GraphLayer::outputShape(const nn::InputTypes& inputs, int64_t standIn) const {
  nd::Specs specs;
  for (const nn::InputType& input : inputs) {
    nd::Shape shape = input.shape();
    std::ranges::replace(shape, nn::kUnknown, standIn);
    shape.insert(shape.begin(), 2);
    specs.push_back({nd::DataType::Float32, shape});
  }
  for (const std::string& weight : description_.weights)
    specs.push_back({nd::DataType::Float32, graph_.shapeOf(weight).value()});
  const auto body = [&](nd::Tracer& /*tracer*/, const nd::Tensors& given) {
    nd::NamedTensors weights;
    for (size_t i = inputs.size(); i < given.size(); ++i) weights[description_.weights[i - inputs.size()]] = given[i];
    return nd::Tensors{apply({given.begin(), given.begin() + std::ssize(inputs)}, std::move(weights))};
  };
  const nd::Recording recording = nd::record(body, specs);
  return recording.values[recording.outputs[0]].spec.shape;
}

nd::Tensor GraphLayer::apply(const nd::Tensors& inputs, nd::NamedTensors feeds) const {
  for (auto& [name, weight] : feeds) weight = weight.castTo(graph_.dtypeOf(name).value());
  // The last batch of a fixed size is filled with its last example.
  const int64_t examples = inputs[0].dim(0);
  const int64_t size = batchSizeOf(graph_, description_.inputs[0]).value_or(examples);
  nd::Tensors parts;
  for (int64_t first = 0; first < examples; first += size) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      const std::string& name = description_.inputs[i];
      nd::Tensor x =
          size == examples
              ? inputs[i]
              : nd::gather(inputs[i],
                           nd::minimum(nd::arange(0, static_cast<double>(size), 1, nd::DataType::Int64) + first,
                                       examples - 1));
      if (has(description_.channelsLast, name)) x = x.moveAxis(1, -1);
      if (graph_.shapeOf(name).value_or(nd::Shape()).size() == 1) x = x.reshape({size});
      feeds[name] = x.castTo(graph_.dtypeOf(name).value());
    }
    const nd::Tensor y = parts.emplace_back(nd::applyGraph(graph_, feeds)[0]);
    nd::require(y.rank() > 0 && y.rank() <= 5 && y.dim(0) == size, quote(graph_.outputs()[0]), " has the shape ",
                y.shape(), ", but axis 0 must have a value for each of ", size, " examples.");
  }
  const nd::Tensor y = parts.size() == 1 && size == examples ? parts[0] : nd::concat(parts, 0).slice(0, 0, examples);
  if (y.rank() == 1) return y.expandDims(1);
  return has(description_.channelsLast, graph_.outputs()[0]) ? y.moveAxis(-1, 1) : y;
}

nd::Tensor GraphLayer::forward(nn::Pass& pass) const {
  nd::NamedTensors weights;
  for (size_t i = 0; i < description_.weights.size(); ++i)
    weights[description_.weights[i]] = pass.parameter(str('W', i));
  return apply(pass.inputValues(), std::move(weights)).castTo(pass.dataType());
}

}  // namespace dl4cpp::interop
