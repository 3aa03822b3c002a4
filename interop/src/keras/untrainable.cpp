#include "keras/untrainable.h"

namespace dl4cpp::interop::keras {
namespace {

class Untrainable : public nn::LayerOf<Untrainable, nn::WrapperLayer> {
 public:
  Untrainable() = default;
  Untrainable(nn::AnyLayer layer, std::string missing) : LayerOf(std::move(layer)), missing_(std::move(missing)) {}

  void fields(Fields& f) override {
    WrapperLayer::fields(f);
    f("missing", missing_, "What the imported model used.");
  }

  nn::InputType setUp(nn::Setup& setup) override { return setup.nested("", inner(), setup.inputs()); }

  nd::Tensor forward(nn::Pass& pass) const override {
    if (pass.training()) {
      throw UnsupportedError(str("this imported layer runs, but to train it needs what dl4cpp does not have: ",
                                 missing_, ". Freeze or replace the layer to train the others."));
    }
    const nn::Signal output = pass.nested("", inner(), pass.inputs());
    pass.setMask(output.mask);
    return output.value;
  }

 private:
  std::string missing_;
};

const bool kRegistered = nn::Layer::registry().addUnlisted<Untrainable>("untrainable");

}  // namespace

nn::AnyLayer untrainable(nn::AnyLayer layer, std::string missing) {
  return Untrainable(std::move(layer), std::move(missing));
}

}  // namespace dl4cpp::interop::keras
