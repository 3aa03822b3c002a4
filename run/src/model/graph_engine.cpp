#include <algorithm>

#include "dl4cpp/nd/ops.h"
#include "dl4cpp/run/error.h"
#include "model/engine.h"

namespace dl4cpp::run {
namespace {

using Names = Model::Names;

constexpr const char* kSignatureKey = "signature";

/// Returns the names of the inputs or outputs that a signature lists. One without a name takes that at its position in
/// `all`, and an empty list stands for all.
template <class Entry>
Names namesOf(const std::vector<Entry>& stated, const Names& all, const char* kind) {
  if (stated.empty()) return all;
  Names names;
  for (const Entry& entry : stated) {
    if (entry.name.empty() && names.size() >= all.size()) {
      throw InputError(str("the signature has ", stated.size(), ' ', kind, ", but those of the graph are ", all, '.'));
    }
    names.push_back(entry.name.empty() ? all[names.size()] : entry.name);
  }
  return names;
}

/// Returns the shape of one example of the named value, or an empty one if it is unknown. A scalar counts as [1].
nd::Shape exampleShape(const nd::Graph& graph, const std::string& name) {
  const nd::Shape shape = graph.shapeOf(name).value_or(nd::Shape());
  if (shape.size() <= 1) return nd::Shape(shape.size(), 1);
  return {shape.begin() + 1, shape.end()};
}

/// Returns all that a graph tells of itself, which is only names and shapes.
data::Signature graphSignature(const nd::Graph& graph, const Names& inputs, const Names& outputs) {
  data::Signature signature;
  for (const std::string& name : inputs) signature.inputs.push_back({.name = name, .shape = exampleShape(graph, name)});
  for (const std::string& name : outputs) {
    const nd::Shape shape = exampleShape(graph, name);
    signature.outputs.push_back({.name = name, .size = shape.size() == 1 ? std::max<int64_t>(shape[0], 0) : 0});
  }
  return signature;
}

/// Returns `size` examples from `first` on. The last example is repeated if too few are left.
nd::Tensor paddedSlice(const nd::Tensor& examples, int64_t first, int64_t size) {
  const int64_t end = std::min(first + size, examples.dim(0));
  nd::Tensors parts(1 + first + size - end, examples.slice(0, end - 1, end));
  parts[0] = examples.slice(0, first, end);
  return nd::concat(parts, 0);
}

class GraphEngine : public Engine {
 public:
  GraphEngine(nd::Graph graph, std::optional<data::Signature> stated)
      : graph_(std::move(graph)), stated_(std::move(stated)) {}

  nd::DataType batchType() const override {
    if (!stated_) {
      throw UsageError(UsageError::Remedy::StateSignature, {},
                       "this graph of ops has no signature, which says what its inputs and outputs mean.");
    }
    // Float64 holds any other type's values exactly.
    const auto isFloat32 = [&](const auto& input) { return graph_.dtypeOf(input.name) == nd::DataType::Float32; };
    return std::ranges::all_of(stated_->inputs, isFloat32) ? nd::DataType::Float32 : nd::DataType::Float64;
  }

  nd::Tensors forward(const data::MultiDataSet& batch) const override {
    // A frozen graph often takes just the batch size that it was traced with.
    const int64_t count = batch.features.at(0).dim(0);
    const nd::Shape first = graph_.shapeOf(stated_->inputs.at(0).name).value_or(nd::Shape());
    const int64_t size = first.empty() || first[0] <= 0 ? count : first[0];
    if (size == count) return forward(batch.features, batch.featuresMasks);

    std::vector<nd::Tensors> parts(stated_->outputs.size());
    for (int64_t start = 0; start < count; start += size) {
      nd::Tensors features;
      for (const nd::Tensor& all : batch.features) features.push_back(paddedSlice(all, start, size));
      const nd::Tensors outputs = forward(features, {});
      for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(outputs[i]);
    }
    nd::Tensors outputs;
    for (const nd::Tensors& part : parts) outputs.push_back(nd::concat(part, 0).slice(0, 0, count));
    return outputs;
  }

  Names inputs() const override { return graph_.placeholders(); }
  Names outputs() const override { return graph_.outputs(); }

  nd::NamedTensors run(const nd::NamedTensors& given, const Names& wanted) const override {
    nd::NamedTensors feeds;
    for (const auto& [name, tensor] : given) feeds.emplace(name, graph_.castForFeed(name, tensor));
    const nd::ExecutionResult result = graph_.run(feeds, wanted);
    nd::NamedTensors results;
    for (size_t i = 0; i < wanted.size(); ++i) results[wanted[i]] = result[i];
    return results;
  }

  std::shared_ptr<const Engine> withSignature(const data::Signature& stated) const override {
    const data::Signature known = stated_ ? *stated_
                                          : graphSignature(graph_, namesOf(stated.inputs, inputs(), "inputs"),
                                                           namesOf(stated.outputs, outputs(), "outputs"));
    return std::make_shared<GraphEngine>(graph_, known.overriddenBy(stated));
  }

  std::string summary() const override { return graph_.summary(); }

  void save(const std::filesystem::path& file) const override {
    // Models with other signatures may share the graph, so this one is in its extras only while it is saved.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    nd::Graph shared = graph_;
    const auto restore = [before = shared.extras()](Node* extras) { *extras = before; };
    const std::unique_ptr<Node, decltype(restore)> extras(&shared.extras(), restore);
    if (stated_) extras->set(kSignatureKey, toNode(*stated_));
    shared.save(file);
  }

  const nd::Graph* graph() const override { return &graph_; }

 private:
  data::Signature signature() const override {
    return stated_ ? *stated_ : graphSignature(graph_, inputs(), outputs());
  }

  nd::Tensors forward(const nd::Tensors& features, const nd::Tensors& masks) const {
    nd::NamedTensors feeds;
    for (size_t i = 0; i < features.size(); ++i) {
      const std::string& name = stated_->inputs.at(i).name;
      const nd::Tensor feed = features[i].castTo(graph_.dtypeOf(name).value_or(features[i].dtype()));
      const bool scalars = graph_.shapeOf(name).value_or(nd::Shape()).size() == 1;
      feeds.emplace(name, scalars ? feed.reshape({-1}) : feed);
      // An exported network that reads padded sequences takes their masks so.
      if (const std::string mask = name + "_mask"; graph_.contains(mask) && feed.rank() == 3) {
        const int64_t steps = feed.dim(stated_->inputs[i].layout == data::Layout::ChannelsLast ? 1 : 2);
        const bool isGiven = i < masks.size() && masks[i].defined();
        feeds.emplace(mask, graph_.castForFeed(mask, isGiven ? masks[i] : nd::ones({feed.dim(0), steps})));
      }
    }
    const nd::ExecutionResult result = graph_.run(feeds, namesOf(stated_->outputs, {}, "outputs"));
    nd::Tensors outputs;
    for (int64_t i = 0; i < result.size(); ++i) {
      const nd::Tensor output = result[i];
      if (output.rank() == 0 || output.dim(0) != features[0].dim(0)) {
        throw InputError(str("the output ", quote(result.names()[i]), " has the shape ", output.shape(),
                             ", but axis 0 must have a value for each of the ", features[0].dim(0), " examples."));
      }
      outputs.push_back(output.rank() == 1 ? output.expandDims(1) : output);
    }
    return outputs;
  }

  nd::Graph graph_;
  std::optional<data::Signature> stated_;
};

}  // namespace

std::shared_ptr<const Engine> engineFor(nd::Graph graph, std::optional<data::Signature> stated) {
  const Node* saved = graph.extras().find(kSignatureKey);
  if (!stated && saved != nullptr) stated = fromNode<data::Signature>(*saved);
  return std::make_shared<GraphEngine>(std::move(graph), std::move(stated));
}

}  // namespace dl4cpp::run
