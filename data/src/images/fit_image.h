#pragma once

#include "dl4cpp/data/signature.h"

namespace dl4cpp::data {

/// Returns how to read a training source. What it leaves open comes from the facts that are `known` of the model, then
/// from the model's shape, which has channels first, and then from a sample of the `files`.
ImageSignature fitImage(const ImageSize& source, const std::vector<std::filesystem::path>& files,
                        const ImageSignature& known, const nd::Shape& model);

}  // namespace dl4cpp::data
