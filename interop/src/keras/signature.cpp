#include "keras/signature.h"

#include <algorithm>

#include "dl4cpp/nn/implied_signature.h"
#include "keras/training.h"

namespace dl4cpp::interop::keras {
namespace {

using data::Task;

/// The loss is read from the file, since one that dl4cpp cannot train with still tells what its output means.
void followLoss(const Object& loss, const nn::Activation& activation, data::OutputSignature& output) {
  const std::string name = plainName(loss.type);
  const bool hinge = name.ends_with("hinge");
  if (!hinge && !name.ends_with("crossentropy") && name != "bce") return;
  const bool binary = !hinge && name.find("categorical") == std::string::npos;
  output.task = binary && output.size > 1 && !activation.isSoftmax() ? Task::MultiLabel : Task::Classification;
  const bool probabilities = activation.isSoftmax() || activation.kind == nn::Activation::Sigmoid;
  output.logits = !probabilities && (hinge || loss.config.flag("from_logits"));
  output.signedLabels = hinge;
}

}  // namespace

data::Signature signatureOf(const nn::ComputationGraph& network, const Config& compiled, const Layer& model) {
  data::Signature signature = nn::impliedSignature(network);
  for (data::InputSignature& input : signature.inputs) input.image.loader = data::ImageLoader::TensorFlow;
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    data::OutputSignature& output = signature.outputs[i];
    output.classesFromFolders = true;
    const auto layer = std::ranges::find(network.layers(), output.name, &nn::LayerInfo::name);
    const Node* loss = entryFor(compiled.find("loss"), model, i);
    if (loss != nullptr) followLoss(Object(*loss), layer->activation.value_or(nn::Activation()), output);
  }
  return signature;
}

}  // namespace dl4cpp::interop::keras
