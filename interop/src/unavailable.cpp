#include "unavailable.h"

#include <algorithm>

namespace dl4cpp::interop {
namespace {

constexpr const char* kMissing = "What the imported model used.";

[[noreturn]] void refuse(const std::string& missing, std::string_view part) {
  throw UnsupportedError(str("this imported model runs, but to train it needs what dl4cpp does not have: ", missing,
                             ". Give it another ", part, " to train it without."));
}

class UnavailableUpdater : public nn::Updater {
 public:
  explicit UnavailableUpdater(std::string missing = {}) : Updater(1), missing_(std::move(missing)) {}

  nd::Tensor update(const nd::Tensor& /*g*/, nd::Tensors& /*state*/, const nd::Tensors& /*scalars*/) const override {
    refuse(missing_, "updater");
  }
  void fields(Fields& f) override { f("missing", missing_, kMissing); }

 private:
  std::string missing_;
};

class UnavailableLoss : public nn::LossFunction {
 public:
  explicit UnavailableLoss(std::string missing = {}) : missing_(std::move(missing)) {}

  nd::Tensor terms(const nd::Tensor& /*labels*/, const nn::Prediction& /*prediction*/) const override {
    refuse(missing_, "loss");
  }
  void fields(Fields& f) override { f("missing", missing_, kMissing); }

 private:
  std::string missing_;
};

const bool kRegistered = nn::Updater::registry().addUnlisted<UnavailableUpdater>("unavailable") &&
                         nn::LossFunction::registry().addUnlisted<UnavailableLoss>("unavailable");

std::vector<nn::Settings*> layerSettings(nn::Architecture& model) {
  std::vector<nn::Settings*> all;
  for (nn::Vertex& vertex : model.layers) {
    nn::Layer* layer = &vertex.layer->innermost();
    if (auto* trainable = dynamic_cast<nn::TrainableLayer*>(layer)) all.push_back(&trainable->settings());
  }
  return all;
}

}  // namespace

void makeUntrainable(nn::Architecture& model, const std::string& missing) {
  for (nn::Settings* settings : layerSettings(model)) settings->updater = unavailableUpdater(missing);
}

bool hasAllUpdaters(nn::Architecture& model) {
  return std::ranges::none_of(layerSettings(model), [](const nn::Settings* settings) {
    return dynamic_cast<const UnavailableUpdater*>(settings->updater.pointer().get()) != nullptr;
  });
}

nn::AnyUpdater unavailableUpdater(std::string missing) { return UnavailableUpdater(std::move(missing)); }

nn::Loss unavailableLoss(std::string missing) { return UnavailableLoss(std::move(missing)); }

}  // namespace dl4cpp::interop
