#include "dl4j/signature.h"

#include "dl4cpp/nn/implied_signature.h"

namespace dl4cpp::interop::dl4j {
namespace {

void followImageLoader(data::InputSignature& input) {
  const bool first = input.layout == data::Layout::ChannelsFirst;
  // OpenCV decodes to BGR. To add a fourth channel, DL4J converts that to RGBA.
  const bool rgba = input.shape.size() == 3 && (first ? input.shape.front() : input.shape.back()) == 4;
  input.image.order = rgba ? data::ChannelOrder::Rgb : data::ChannelOrder::Bgr;
  input.image.loader = data::ImageLoader::OpenCv;
  input.image.whiteLevel = 255;  // The numbers of a 16-bit file stay as they are.
}

}  // namespace

data::Signature signatureOf(const nn::ComputationGraph& network, const data::Normalizer& normalizer) {
  data::Signature signature = nn::impliedSignature(network);
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    followImageLoader(signature.inputs[i]);
    if (i < normalizer.features().size()) signature.inputs[i].scaling = normalizer.features()[i];
  }
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    data::OutputSignature& output = signature.outputs[i];
    output.classesFromFolders = true;
    if (i < normalizer.labels().size()) output.scaling = normalizer.labels()[i];
  }
  return signature;
}

}  // namespace dl4cpp::interop::dl4j
