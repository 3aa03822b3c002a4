#include "dl4cpp/run/model.h"

#include "config/files.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/run/error.h"
#include "model/engine.h"
#include "model/evaluation.h"
#include "model/formats.h"
#include "model/imported.h"
#include "observing.h"
#include "report/provenance.h"
#include "train/experiment.h"

namespace dl4cpp::run {
namespace {

enum class Labels : uint8_t { Needed, Ignored };

bool allFinite(const nd::Tensor& values) { return nd::all(nd::isFinite(values)).item() != 0; }

data::Preprocessing::Options readingOptions(const Model& model, Labels labels, const ReadOptions& options) {
  return {.labels = labels == Labels::Needed,
          .dtype = model.engine().batchType(),
          .warn = warningsTo(orSilent(options.observer)),
          .encoding = options.encoding,
          .keep = labels == Labels::Ignored ? options.keep : std::vector<std::string>(),
          .future = labels == Labels::Ignored && options.future};
}

Dataset read(const data::Preprocessing& own, const data::Examples& examples,
             const data::Preprocessing::Options& options) {
  data::Part part = own.open(examples, options);
  return {part.signature ? data::Preprocessing(*part.signature) : own, std::move(part)};
}

Dataset read(const Model& model, const data::Examples& examples, Labels labels, const ReadOptions& options) {
  return read(model.engine().preprocessing(), examples, readingOptions(model, labels, options));
}

/// Reads the config's test set, or else its validation set.
Dataset read(const Model& model, const Config& config, Labels labels, const ReadOptions& options) {
  std::shared_ptr<const data::Source> heldOut;
  if (config.data) heldOut = config.data->test ? config.data->test : config.data->validation;
  if (!heldOut) config.fail("data", "this config has no test or validation set. Give the path of the data instead.");
  data::Preprocessing::Options reading = readingOptions(model, labels, options);
  reading.heldOut = true;
  if (isSplit(heldOut) && (!reading.keep.empty() || reading.future)) {
    config.fail("data",
                "columns can be kept, and the future given, only for a file. Give the path of the data instead.");
  }
  Observer& observer = orSilent(options.observer);
  if (!model.signature().training) return readForImported(model.engine(), config, heldOut, reading, observer);
  const data::Preprocessing own(model.signature().withPositive(config.data->positive));
  if (!isSplit(heldOut)) return read(own, heldOut, reading);
  data::Splits splits = splitsFor(model, config, observer);
  return {own, std::move(config.data->test ? splits.test : splits.validation)};
}

void answer(const Engine& engine, const Dataset& reading, const Model::Consumer& consume) {
  const auto& [preprocessing, examples] = reading;
  while (examples.batches->hasNext()) {
    const data::MultiDataSet batch = examples.batches->next();
    data::Predictions predictions = preprocessing.answers(batch, engine.forward(batch));
    if (examples.keptCells) predictions.keep(examples.keptCells);
    consume(std::move(predictions));
  }
}

std::vector<std::filesystem::path> filesIn(const Config& config) { return config.dataFiles(); }

std::vector<std::filesystem::path> filesIn(const data::Examples& examples) {
  if (const auto* path = std::get_if<std::filesystem::path>(&examples.value())) return {*path};
  const auto* source = std::get_if<std::shared_ptr<const data::Source>>(&examples.value());
  return source != nullptr ? (*source)->paths() : std::vector<std::filesystem::path>();
}

/// `data` is examples or a config.
eval::Report evaluateOn(const Model& model, const auto& data, ReadOptions options) {
  if (model.network() != nullptr && embeds(*model.network())) {
    throw UnsupportedError("this model gives embeddings, which predict no label and so cannot be evaluated.");
  }
  WarningLog log(options.observer);
  options.observer = &log;
  const auto [preprocessing, examples] = read(model, data, Labels::Needed, options);
  eval::Report report = reportOn(model, preprocessing, examples);
  report.warnings = std::move(log.warnings);
  report.provenance = provenanceOf(filesIn(data));
  return report;
}

data::Predictions answerAll(const Engine& engine, const Dataset& reading) {
  data::Predictions all;
  answer(engine, reading, [&](data::Predictions next) { all.append(std::move(next)); });
  return all;
}

}  // namespace

Model::Model(nn::ComputationGraph network) : engine_(engineFor(std::move(network))) {}

Model::Model(nd::Graph graph) : engine_(engineFor(std::move(graph))) {}

const data::Signature& Model::signature() const { return engine_->preprocessing().signature(); }

Model Model::withSignature(const data::Signature& stated) const { return Model(engine_->withSignature(stated)); }

Model Model::convertDataType(nd::DataType dtype) const {
  if (network() == nullptr) throw UnsupportedError("this is a graph of ops, where each value keeps its own dtype.");
  nn::ComputationGraph converted = network()->convertDataType(dtype);
  for (const auto& [name, values] : std::as_const(converted).paramTable()) {
    if (allFinite(values) || !allFinite(network()->getParam(name))) continue;
    throw InputError({.name = name}, str("the parameter ", quote(name), " has values too large for ", dtype, '.'));
  }
  return Model(std::move(converted));
}

data::Predictions Model::predict(const data::Examples& examples, const ReadOptions& options) const {
  return answerAll(*engine_, read(*this, examples, Labels::Ignored, options));
}

data::Predictions Model::predict(const Config& config, const ReadOptions& options) const {
  return answerAll(*engine_, read(*this, config, Labels::Ignored, options));
}

void Model::predictBatches(const data::Examples& examples, const Consumer& consume, const ReadOptions& options) const {
  answer(*engine_, read(*this, examples, Labels::Ignored, options), consume);
}

void Model::predictBatches(const Config& config, const Consumer& consume, const ReadOptions& options) const {
  answer(*engine_, read(*this, config, Labels::Ignored, options), consume);
}

eval::Report Model::evaluate(const data::Examples& examples, const ReadOptions& options) const {
  return evaluateOn(*this, examples, options);
}

eval::Report Model::evaluate(const Config& config, const ReadOptions& options) const {
  return evaluateOn(*this, config, options);
}

nd::NamedTensors Model::run(const nd::NamedTensors& inputs, const Names& outputs) const {
  nd::NamedTensors results = engine_->run(inputs, outputs.empty() ? engine_->outputs() : outputs);
  if (graph() != nullptr) return results;  // NaN is the defined result of many ops.
  for (const auto& [name, values] : results) {
    if (nd::any(nd::isNaN(values)).item() == 0) continue;
    throw NumericError({.name = name}, str("the output ", quote(name),
                                           " holds NaN. Look for values in the inputs that "
                                           "are NaN or far too large."));
  }
  return results;
}

Model::Names Model::inputs() const { return engine_->inputs(); }

Model::Names Model::outputs() const { return engine_->outputs(); }

std::string Model::summary() const { return str(engine_->summary(), '\n', signature()); }

void Model::save(const std::filesystem::path& file) const {
  if (extensionOf(file) == ".onnx") return saveOnnx(file);
  if (extensionOf(file) == ".zip" && network() != nullptr) return static_cast<void>(saveDl4j(file));
  requireOwnExtension(file, network() != nullptr);
  engine_->save(file);
}

std::vector<std::string> Model::saveDl4j(const std::filesystem::path& file) const {
  if (network() == nullptr) throw UnsupportedError({file}, "only a network of layers can be written for DL4J.");
  return interop::exportDl4j(*network(), file, signature());
}

void Model::saveOnnx(const std::filesystem::path& file, const interop::OnnxOptions& options) const {
  try {
    writeFile(file, network() != nullptr ? interop::encodeOnnx(*network(), signature(), options)
                                         : interop::encodeOnnx(*graph(), signature(), options));
  } catch (const UnsupportedError& error) {
    if (error.place().name != "bare") throw;
    throw UsageError(UsageError::Remedy::ExportBare, {}, error.message());
  }
}

const nn::ComputationGraph* Model::network() const { return engine_->network(); }

const nd::Graph* Model::graph() const { return engine_->graph(); }

}  // namespace dl4cpp::run
