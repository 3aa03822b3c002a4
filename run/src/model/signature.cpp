#include "model/signature.h"

#include <algorithm>

#include "dl4cpp/nn/implied_signature.h"
#include "dl4cpp/nn/model_data.h"

namespace dl4cpp::run {

data::Signature signatureOf(const nn::ComputationGraph& network) {
  const std::optional<data::Preprocessing>& saved = network.preprocessing();
  if (saved && !saved->inputs().empty()) {
    data::Signature signature = saved->signature().withLayouts(nn::modelHints(network.config()));
    // Transfer learning has replaced the outputs of a model from elsewhere.
    if (!signature.training && signature.outputs.empty()) signature.outputs = nn::impliedSignature(network).outputs;
    return signature;
  }

  // A program may have given the network a normalizer and nothing else.
  data::Signature signature = nn::impliedSignature(network);
  const data::Normalizer normalizer = saved ? saved->normalizer() : data::Normalizer();
  for (size_t i = 0; i < std::min(normalizer.features().size(), signature.inputs.size()); ++i) {
    signature.inputs[i].scaling = normalizer.features()[i];
  }
  for (size_t i = 0; i < std::min(normalizer.labels().size(), signature.outputs.size()); ++i) {
    signature.outputs[i].scaling = normalizer.labels()[i];
  }
  return signature;
}

}  // namespace dl4cpp::run
