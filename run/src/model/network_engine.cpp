#include <algorithm>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/nn/model_data.h"
#include "dl4cpp/run/error.h"
#include "model/engine.h"
#include "model/evaluation.h"
#include "model/signature.h"

namespace dl4cpp::run {
namespace {

using Names = Model::Names;

int64_t bytesOf(const nn::NamedTensors& tensors) {
  int64_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += tensor.size() * nd::sizeOf(tensor.dtype());
  return bytes;
}

template <class Map>
Names keysOf(const Map& map) {
  Names keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

class NetworkEngine : public Engine {
 public:
  explicit NetworkEngine(nn::ComputationGraph network) : network_(std::move(network)) {}

  nd::DataType batchType() const override { return nn::batchType(network_.config()); }

  nd::Tensors forward(const data::MultiDataSet& batch) const override {
    return outputsOf(network_, preprocessing().signature(), batch);
  }

  Names inputs() const override { return keysOf(network_.config().model.inputs); }
  Names outputs() const override { return network_.config().model.outputs; }

  nd::NamedTensors run(const nd::NamedTensors& given, const Names& wanted) const override {
    const nd::Tensors features = inOrder(given);
    const Names finals = outputs();
    const auto isFinal = [&](const std::string& name) { return std::ranges::count(finals, name) > 0; };
    nn::NamedTensors values;
    if (!std::ranges::all_of(wanted, isFinal)) values = network_.feedForward(features);
    const nd::Tensors answers = network_.output(features);
    for (size_t i = 0; i < finals.size(); ++i) values[finals[i]] = answers[i];

    nd::NamedTensors results;
    for (const std::string& name : wanted) {
      if (!values.contains(name)) throw InputError({.name = name}, unknownName("layer", name, keysOf(values)));
      results[name] = values[name];
    }
    return results;
  }

  std::shared_ptr<const Engine> withSignature(const data::Signature& stated) const override {
    const data::Signature merged = signature().overriddenBy(stated);
    if (merged.inputs.size() != inputs().size() || merged.outputs.size() > outputs().size()) {
      throw InputError(str("the signature has other inputs or outputs than the network, which takes ", inputs(),
                           " and gives ", outputs(), '.'));
    }
    nn::ComputationGraph copy = network_.clone();
    copy.setPreprocessing(data::Preprocessing(merged));
    return engineFor(std::move(copy));
  }

  std::string summary() const override {
    return str(network_.summary(), "Memory: ", byteSize(network_.numParams() * nd::sizeOf(network_.dataType())),
               " of parameters, ", byteSize(bytesOf(network_.updaterStateTable())), " of updater state\n");
  }

  void save(const std::filesystem::path& file) const override { network_.save(file); }

  const nn::ComputationGraph* network() const override { return &network_; }

 private:
  data::Signature signature() const override { return signatureOf(network_); }

  nd::Tensors inOrder(const nd::NamedTensors& given) const {
    const Names names = inputs();
    for (const auto& [name, tensor] : given) {
      if (std::ranges::count(names, name) == 0) throw InputError({.name = name}, unknownName("input", name, names));
    }
    nd::Tensors features;
    for (const std::string& name : names) {
      if (!given.contains(name)) {
        throw UsageError(UsageError::Remedy::GiveInput, {.name = name}, str("the input ", quote(name), " is missing."));
      }
      features.push_back(given.at(name));
    }
    return features;
  }

  nn::ComputationGraph network_;
};

}  // namespace

std::shared_ptr<const Engine> engineFor(nn::ComputationGraph network) {
  return std::make_shared<NetworkEngine>(std::move(network));
}

}  // namespace dl4cpp::run
