#include "dl4cpp/data/preprocessing.h"

#include <algorithm>

#include "pipeline/imported.h"
#include "pipeline/sources.h"
#include "pipeline/splitter.h"
#include "pipeline/subset.h"
#include "sets/example_filter.h"
#include "signature/version1.h"

namespace dl4cpp::data {
namespace {

Signature signatureOf(std::vector<InputInfo> inputs, std::vector<OutputInfo> outputs, const Normalizer& normalizer) {
  Signature signature;
  for (InputInfo& input : inputs) {
    signature.inputs.push_back(
        {.name = std::move(input.name), .shape = std::move(input.shape), .vocabulary = std::move(input.vocabulary)});
  }
  for (OutputInfo& output : outputs) {
    if (output.size == 0) output.size = std::ssize(output.names);
    const bool twoClasses = output.task == Task::Classification && output.size == 1;
    if (output.names.empty()) output.names = numberedNames(twoClasses ? 2 : output.size);
    signature.outputs.push_back({.name = std::move(output.name),
                                 .task = output.task,
                                 .size = output.size,
                                 .classes = std::move(output.names),
                                 .sequence = output.sequence,
                                 .classNumbers = output.classNumbers});
  }
  setScalings(signature, normalizer);
  return signature.withDefaults();
}

// The overloads below let `openWith` treat a source and each kind of examples in memory alike.

LoadedSource load(const Source& source, ReadContext& context) { return loadSource(source, context); }
LoadedSource load(const Rows& rows, ReadContext& context) { return loadTable(rows, context); }
LoadedSource load(const Images& images, ReadContext& context) { return loadImages(images, context); }
LoadedSource load(const Text& text, ReadContext& context) { return loadText(text, context); }

std::string formatOf(const Source& source) { return source.typeName(); }
std::string formatOf(const Rows&) { return "csv"; }
std::string formatOf(const Images&) { return "images"; }
std::string formatOf(const Text&) { return "text"; }

template <class Data>
std::vector<OutputSignature> impliedOutputs([[maybe_unused]] const Data& data, const ReadContext& context) {
  if constexpr (std::is_same_v<Data, Source>) {
    if (const auto* arrays = dynamic_cast<const ArraySource*>(&data)) return outputsOf(*arrays, context);
    if (const auto* images = dynamic_cast<const ImageSource*>(&data)) return outputsOf(*images, context);
  } else if constexpr (std::is_same_v<Data, Images>) {
    return outputsOf(data, context);
  }
  // A table does not show which of its columns are labels.
  const std::vector<std::string>& vocabulary = context.compiled->input(0).vocabulary;
  return vocabulary.empty() ? std::vector<OutputSignature>() : outputsOfText(vocabulary);
}

/// Returns the signature with `outputs`, which keep any scaling that it has for them.
Signature withOutputs(Signature signature, std::vector<OutputSignature> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].layout = Layout::ChannelsFirst;
    outputs[i].scaling = i < signature.outputs.size() ? signature.outputs[i].scaling : Scaling();
  }
  signature.outputs = std::move(outputs);
  return signature;
}

/// Returns the batches of a source. If they are to be scored, it counts those that the model has been trained on.
Part batchesFor(LoadedSource& source, const std::shared_ptr<const CompiledSignature>& compiled,
                const Preprocessing::Options& options, Warnings& warnings) {
  LoaderOptions loader{{.batchSize = options.batchSize}, options.dtype, source.channelsFirst};
  const std::optional<TrainingData>& training = compiled->signature.training;
  if (!options.labels || !training || training->examples.empty()) return batchesOf(allOf(source), compiled, loader);
  std::vector<bool> trained = findIn(training->examples, source.takeKeys());
  Selection selection{std::vector<bool>(trained.size(), true), std::ranges::count(trained, true)};
  const DataPlace place{{source.inputs.at(0).from.place.file}};
  if (options.heldOut) selection = withoutTrained(std::move(trained), place, warnings);
  warnOfTrained(selection.trainedOn, std::ssize(selection.included), place, warnings);
  loader.trainedOn = selection.trainedOn;
  return batchesOf(subsetOf(source, std::move(selection.included)), compiled, loader);
}

template <class Data>
Part openWith(const std::shared_ptr<const CompiledSignature>& compiled, const Data& data,
              const Preprocessing::Options& options) {
  Warnings warnings(options.warn);
  ReadContext context{compiled, options.labels ? Purpose::Evaluate : Purpose::Predict, &warnings};
  context.dtype = options.dtype;
  context.keep = options.keep;
  context.future = options.future;
  if (options.future && !compiled->signature.window)
    throw InputError("only a model that forecasts has a future to give.");
  if (options.labels && compiled->outputs.empty()) {
    context = context.with(withOutputs(compiled->stated, impliedOutputs(data, context)));
  }
  for (size_t i = 0; options.labels && i < context.compiled->outputs.size(); ++i) {
    if (context.compiled->task(i) != Task::Regression) context.compiled->requireClasses(i);
    context.compiled->outputScaling(i);
  }
  LoadedSource source = load(data, context);
  checkInputs(source, *context.compiled);
  requirePixelScaling(*context.compiled, source, formatOf(data));
  if (!options.keep.empty() && !source.keptCells) {
    throw source.inputs.at(0).from.error("only a table in a file has columns to keep.");
  }
  Part part = batchesFor(source, context.compiled, options, warnings);
  part.keptCells = source.keptCells;
  if (options.labels && context.compiled != compiled) part.signature = context.compiled->stated;
  return part;
}

/// Returns a copy of a table or a text that has the `encoding`, or null if the source needs none.
template <class Kind>
std::unique_ptr<Source> withEncoding(const Source& source, const std::optional<std::string>& encoding) {
  const auto* own = dynamic_cast<const Kind*>(&source);
  if (own == nullptr || own->encoding || !encoding) return nullptr;
  auto copy = std::make_unique<Kind>(*own);
  copy->encoding = encoding;
  return copy;
}

}  // namespace

Preprocessing::Preprocessing(Signature signature) : compiled_(compile(std::move(signature))) {}

Preprocessing::Preprocessing(std::vector<InputInfo> inputs, std::vector<OutputInfo> outputs,
                             const Normalizer& normalizer)
    : Preprocessing(signatureOf(std::move(inputs), std::move(outputs), normalizer)) {}

const Signature& Preprocessing::signature() const { return compiled_->stated; }
const std::vector<InputInfo>& Preprocessing::inputs() const { return compiled_->inputs; }
const Normalizer& Preprocessing::normalizer() const { return compiled_->normalizer; }

const std::vector<OutputInfo>& Preprocessing::outputs() const {
  for (size_t i = 0; i < compiled_->outputs.size(); ++i) compiled_->task(i);
  return compiled_->outputs;
}

Preprocessing Preprocessing::withoutOutputs() const {
  Signature inputsOnly = signature();
  inputsOnly.outputs.clear();
  return Preprocessing(std::move(inputsOnly));
}

Part Preprocessing::open(const Examples& examples, const Options& options) const {
  const auto openOne = [&]<class Data>(const Data& data) {
    if constexpr (std::is_same_v<Data, std::filesystem::path>) {
      return open(*sourceAt(data, *compiled_), options);
    } else if constexpr (std::is_same_v<Data, std::shared_ptr<const Source>>) {
      if (!data) throw InputError("the source of the examples is null.");
      return open(*data, options);
    } else {
      return openWith(compiled_, data, options);
    }
  };
  return std::visit(openOne, examples.value());
}

Part Preprocessing::open(const Source& source, const Options& options) const {
  std::unique_ptr<Source> encoded = withEncoding<CsvSource>(source, options.encoding);
  if (!encoded) encoded = withEncoding<TextSource>(source, options.encoding);
  return openWith(compiled_, encoded ? *encoded : source, options);
}

}  // namespace dl4cpp::data

namespace dl4cpp {

void Codec<data::Preprocessing>::read(const Node& node, data::Preprocessing& preprocessing) {
  preprocessing =
      data::Preprocessing(data::isVersion1(node) ? data::fromVersion1(node) : fromNode<data::Signature>(node));
}

Node Codec<data::Preprocessing>::write(const data::Preprocessing& preprocessing) {
  return toNode(preprocessing.signature());
}

}  // namespace dl4cpp
