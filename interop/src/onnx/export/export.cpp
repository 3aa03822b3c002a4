#include <algorithm>
#include <array>

#include "dl4cpp/data/internal/signature_ops.h"
#include "dl4cpp/interop/onnx.h"
#include "dl4cpp/nn/internal/tracing.h"
#include "dl4cpp/nn/model_data.h"
#include "graph/graph_layer.h"
#include "onnx/export/emitter.h"

namespace dl4cpp::interop {
namespace {

using nd::Tensors;
using onnx::Names;
using Input = data::RawInput;

// The sizes that stand in for a free axis in each of the trials. The lengths have every remainder by 2, 3 and 4, and no
// row is a multiple of another plus a constant.
constexpr size_t kTrials = 4;
using StandIns = std::array<int64_t, kTrials>;
constexpr StandIns kBatchSizes{2, 3, 5, 7};
constexpr std::array<StandIns, 3> kLengths{{{61, 74, 91, 108}, {45, 70, 83, 128}, {53, 66, 103, 112}}};
/// These serve a model that halves and doubles its input, or else one with few positions.
constexpr std::array<StandIns, 3> kRoundLengths{{{64, 96, 160, 224}, {32, 128, 192, 352}, {96, 160, 256, 288}}};
constexpr std::array<StandIns, 3> kShortLengths{{{3, 4, 5, 6}, {2, 5, 7, 8}, {4, 5, 6, 8}}};

/// A model as a function of tensors.
struct Source {
  std::vector<Input> inputs;
  std::vector<nd::Shape> declared;  ///< If the model cannot take other sizes, these are its inputs' shapes.
  std::optional<int64_t> batchSize;
  std::map<size_t, size_t> masked;  ///< For each input that is a mask, this has the input whose length it has.
  Names outputs;
  nd::Function::Body apply;
};

/// Returns the shapes of the inputs in one trial. The inputs after `tied` have its lengths.
nd::Specs specsOf(const Source& source, size_t trial, const std::array<StandIns, 3>& lengths, size_t tied) {
  nd::Specs specs;
  std::vector<size_t> firstFree;
  size_t free = 0;
  for (const Input& input : source.inputs) {
    nd::Shape shape{source.batchSize.value_or(kBatchSizes.at(trial))};
    if (specs.size() > tied) free = firstFree[tied];
    if (const auto owner = source.masked.find(specs.size()); owner != source.masked.end())
      free = firstFree[owner->second];
    firstFree.push_back(free);
    for (const int64_t size : input.shape)
      shape.push_back(size >= 0 ? size : lengths.at(free++ % lengths.size()).at(trial));
    specs.push_back({input.dtype, shape});
  }
  return specs;
}

/// Traces the model with the first stand-ins that it takes.
std::vector<nd::Recording> recordTrials(const Source& source) {
  std::exception_ptr firstError;
  for (const auto* lengths : {&kLengths, &kRoundLengths, &kShortLengths}) {
    // Attention needs keys and values of one length, but not queries.
    for (const size_t tied : {source.inputs.size(), size_t{1}, size_t{0}}) {
      try {
        std::vector<nd::Recording> trials;
        while (trials.size() < kTrials)
          trials.push_back(nd::record(source.apply, specsOf(source, trials.size(), *lengths, tied), onnx::lower));
        return trials;
      } catch (const InputError&) {
        if (!firstError) firstError = std::current_exception();
      }
    }
  }
  std::rethrow_exception(firstError);
}

onnx::GraphDef graphOf(const Source& source, std::set<std::string> reserved) {
  const std::vector<nd::Recording> recordings = recordTrials(source);
  onnx::Trials trials;
  for (const nd::Recording& recording : recordings) trials.push_back(&recording);
  Names inputs;
  std::ranges::transform(source.inputs, std::back_inserter(inputs), &Input::name);
  reserved.insert(inputs.begin(), inputs.end());
  onnx::Builder builder(std::move(reserved));
  onnx::Translation whole(builder, trials, inputs);

  // Axes of one size have one name.
  std::map<onnx::Size, std::string> axisNames{{{kBatchSizes.begin(), kBatchSizes.end()}, "batch"}};
  const auto describe = [&](int value, const std::string& name) {
    onnx::ValueDef def = whole.describe(value, name);
    def.axisNames.clear();
    for (int axis = 0; const onnx::Size& size : whole.shapeOf(value)) {
      if (!onnx::isFixed(size))
        def.axisNames.push_back(axisNames.try_emplace(size, str(name, "_axis_", axis)).first->second);
      ++axis;
    }
    return def;
  };
  for (size_t i = 0; i < inputs.size(); ++i) builder.graph.inputs.push_back(describe(trials[0]->inputs[i], inputs[i]));
  for (const int output : trials[0]->outputs) builder.graph.outputs.push_back(describe(output, whole.nameOf(output)));
  onnx::prune(builder.graph);
  return std::move(builder.graph);
}

/// Returns `name`, or one like it that is not yet `taken`.
std::string claim(std::string name, std::set<std::string>& taken) {
  while (!taken.insert(name).second) name += '_';
  return name;
}

/// Puts the signature's preparation before the model, and its answers after it. The model's own inputs and outputs keep
/// their names inside the file, so that dl4cpp can run it from there by the signature.
Source withSignature(const Source& model, data::Signature& signature, std::set<std::string>& names) {
  const data::Preprocessing preprocessing(signature);
  Source whole{.batchSize = model.batchSize};
  try {
    whole.inputs = data::rawInputsOf(preprocessing);
  } catch (const UnsupportedError& error) {
    throw UnsupportedError({.name = "bare"}, str("ONNX cannot express ", error.message(), '.'));
  }
  // A column that several inputs read is given once.
  std::vector<size_t> places;
  for (const Input& input : std::exchange(whole.inputs, {})) {
    places.push_back(std::ranges::find(whole.inputs, input.name, &Input::name) - whole.inputs.begin());
    if (names.insert(input.name).second) whole.inputs.push_back(input);
  }
  std::set<std::string> answerNames = names;
  for (const char* usual : {"prediction", "probabilities", "interval"}) names.insert(usual);
  for (size_t i = 0; i < model.inputs.size(); ++i) signature.inputs.at(i).name = claim(model.inputs[i].name, names);
  for (size_t i = 0; i < signature.outputs.size(); ++i) signature.outputs[i].name = claim(model.outputs.at(i), names);
  whole.apply = [=](nd::Tracer& tracer, const Tensors& given) {
    Tensors raw;
    for (const size_t place : places) raw.push_back(given[place]);
    Tensors features = data::featuresOf(preprocessing, raw);
    for (size_t i = 0; i < features.size(); ++i)
      features[i] = onnx::named(features[i].castTo(model.inputs[i].dtype), signature.inputs[i].name);
    Tensors outputs = model.apply(tracer, features);
    outputs.resize(signature.outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = onnx::named(outputs[i], signature.outputs[i].name);
    Tensors answers;
    std::set<std::string> taken = answerNames;
    for (const auto& [name, values] : data::answersOf(preprocessing, outputs))
      answers.push_back(onnx::named(values, claim(name, taken)));
    return answers;
  };
  return whole;
}

Source bare(Source model, data::Signature& signature, std::set<std::string>& names) {
  for (const Input& input : model.inputs) names.insert(input.name);
  for (size_t i = 0; i < signature.inputs.size(); ++i) signature.inputs[i].name = model.inputs.at(i).name;
  for (std::string& output : model.outputs) output = claim(output, names);
  for (size_t i = 0; i < signature.outputs.size(); ++i) signature.outputs[i].name = model.outputs.at(i);
  model.apply = [apply = model.apply, outputs = model.outputs](nd::Tracer& tracer, const Tensors& inputs) {
    Tensors results = apply(tracer, inputs);
    for (size_t i = 0; i < results.size(); ++i) results[i] = onnx::named(results[i], outputs[i]);
    return results;
  };
  return model;
}

std::string encode(const Source& model, data::Signature signature, const OnnxOptions& options) {
  std::set<std::string> names;
  Source source = options.bare ? bare(model, signature, names) : withSignature(model, signature, names);
  onnx::ModelDef file{.opset = onnx::kExportedOpset};
  try {
    file.graph = graphOf(source, names);
  } catch (const InputError&) {
    if (!options.bare || model.declared.empty()) throw;
    for (size_t i = 0; i < model.declared.size(); ++i) source.inputs[i].shape = model.declared[i];
    file.graph = graphOf(source, names);
  }
  if (!signature.inputs.empty()) file.metadata[onnx::kSignatureKey] = toJsonLine(toNode(signature));
  return onnx::serialize(file);
}

bool isMasked(const data::Signature& signature, size_t index) {
  if (index >= signature.inputs.size() || signature.window) return false;
  const data::InputSignature& input = signature.inputs[index];
  return input.tokenizer ? input.tokenizer->sequence : signature.sequence.has_value();
}

}  // namespace

std::string encodeOnnx(const nn::ComputationGraph& network, const data::Signature& signature,
                       const OnnxOptions& options) {
  const nn::Architecture& model = network.config().model;
  const nd::DataType dtype = nn::batchType(network.config());
  Source source{.outputs = model.outputs};
  for (nn::Vertex vertex : model.layers) {
    if (const auto* graph = dynamic_cast<const GraphLayer*>(&vertex.layer->innermost()))
      source.batchSize = graph->batchSize();
  }
  std::vector<size_t> masked;
  for (const data::ModelHints::Input& hint : nn::modelHints(network.config()).inputs) {
    if (isMasked(signature, source.inputs.size())) masked.push_back(source.inputs.size());
    source.declared.push_back(hint.shape);
    // A network may take sequences of another length than it declares.
    nd::Shape shape = hint.shape;
    if (shape.size() == 2) shape[hint.layout == data::Layout::ChannelsLast ? 0 : 1] = -1;
    source.inputs.push_back({hint.name, dtype, shape});
  }
  for (const size_t i : masked) {
    source.masked[source.inputs.size()] = i;
    source.inputs.push_back({model.inputs[i].first + "_mask", dtype, {-1}});
    source.declared.push_back(model.inputs[i].second.extent);
  }
  source.apply = [&, masked](nd::Tracer& tracer, Tensors inputs) {
    Tensors masks(model.inputs.size());
    for (size_t k = 0; k < masked.size(); ++k) masks[masked[k]] = inputs[masks.size() + k];
    inputs.resize(masks.size());
    Tensors outputs = nn::traceOutputs(network, tracer, inputs, masks);
    // A signature takes a mixture's mean, and picks among quantiles itself.
    const Tensors expected = nn::expectedLabelsOf(network, outputs);
    for (size_t i = 0; i < signature.outputs.size(); ++i) {
      if (signature.outputs[i].quantiles.empty()) outputs.at(i) = expected[i];
    }
    return outputs;
  };
  return encode(source, signature, options);
}

std::string encodeOnnx(const nd::Graph& graph, const data::Signature& signature, const OnnxOptions& options) {
  Source source;
  for (const data::InputSignature& input : signature.inputs) {
    const nd::Shape shape = graph.shapeOf(input.name).value_or(nd::Shape());
    if (shape.empty())
      throw UnsupportedError(str("the input ", quote(input.name), " has no batch axis, so it cannot be exported."));
    if (shape[0] >= 0) source.batchSize = shape[0];
    source.inputs.push_back({input.name, graph.dtypeOf(input.name).value(), {shape.begin() + 1, shape.end()}});
  }
  std::ranges::transform(signature.outputs, std::back_inserter(source.outputs), &data::OutputSignature::name);
  source.apply = [&, own = source](nd::Tracer& tracer, const Tensors& inputs) {
    nd::NamedTensors feeds;
    for (size_t i = 0; i < inputs.size(); ++i)
      feeds[own.inputs[i].name] = own.inputs[i].shape.empty() ? inputs[i].reshape({-1}) : inputs[i];
    return graph.trace(tracer, feeds, own.outputs);
  };
  return encode(source, signature, options);
}

}  // namespace dl4cpp::interop
