#include <algorithm>

#include "console.h"
#include "model/model.h"

namespace dl4cpp::cli {
namespace {

int64_t bytesOf(const nn::NamedTensors& tensors) {
  int64_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += tensor.size() * nd::sizeOf(tensor.dtype());
  return bytes;
}

class NetworkModel : public Model {
 public:
  explicit NetworkModel(nn::ComputationGraph network) : network_(std::move(network)) {}

  std::vector<std::string> inputs() const override {
    std::vector<std::string> names;
    for (const auto& [name, type] : network_.config().model.inputs) names.push_back(name);
    return names;
  }

  std::vector<std::string> outputs() const override { return network_.config().model.outputs; }

  nd::Tensors run(const nn::NamedTensors& given, const std::vector<std::string>& wanted) override {
    const nd::Tensors features = inOrder(given);
    const std::vector<std::string> finals = outputs();
    const auto isFinal = [&](const std::string& name) { return std::ranges::count(finals, name) > 0; };
    nn::NamedTensors values;
    if (!std::ranges::all_of(wanted, isFinal)) values = network_.feedForward(features);
    const nd::Tensors answers = network_.output(features);
    for (size_t i = 0; i < finals.size(); ++i) values[finals[i]] = answers[i];

    nd::Tensors results;
    for (const std::string& name : wanted) {
      if (!values.contains(name)) {
        std::vector<std::string> known;
        for (const auto& entry : values) known.push_back(entry.first);
        throw InputError(unknownName("layer", name, known));
      }
      results.push_back(values[name]);
    }
    return results;
  }

  std::string summary() const override {
    return str(network_.summary(), "Memory: ", byteSize(network_.numParams() * nd::sizeOf(network_.dataType())),
               " of parameters, ", byteSize(bytesOf(network_.updaterStateTable())), " of updater state\n");
  }

  void save(const std::filesystem::path& file, std::optional<nd::DataType> dtype) const override {
    if (dtype) {
      network_.convertDataType(*dtype).save(file);
    } else {
      network_.save(file);
    }
  }

  nn::ComputationGraph* network() override { return &network_; }

 private:
  nd::Tensors inOrder(const nn::NamedTensors& given) const {
    const std::vector<std::string> names = inputs();
    for (const auto& [name, tensor] : given) {
      if (std::ranges::count(names, name) == 0) throw InputError(unknownName("input", name, names));
    }
    nd::Tensors features;
    for (const std::string& name : names) {
      if (!given.contains(name)) throw InputError(str("the model needs an --input for ", quote(name), '.'));
      features.push_back(given.at(name));
    }
    return features;
  }

  nn::ComputationGraph network_;
};

}  // namespace

std::unique_ptr<Model> asModel(nn::ComputationGraph network) {
  return std::make_unique<NetworkModel>(std::move(network));
}

}  // namespace dl4cpp::cli
