#pragma once

#include "dl4cpp/data/inspect.h"
#include "images/image_encoder.h"
#include "pipeline/context.h"

// For segmentation, each image has a mask: an image of the same size, in which each class has a colour or a grey.
namespace dl4cpp::data {

/// Returns the source with the folders of images and of masks that lie in its folder, if it names no masks itself and
/// there are such, as `images/` and `masks/` are.
ImageSource withMasks(ImageSource source);

struct MaskedImages {
  std::vector<std::filesystem::path> images;
  std::vector<std::filesystem::path> masks;
};

/// Finds each image's mask by its name, to which the mask may add an ending such as `_mask`. Throws if one has none.
MaskedImages pairWithMasks(const ImageSource& source, const ReadContext& context);

/// Returns the output whose classes are the masks' colours.
OutputSignature outputOfMasks(const MaskedImages& pairs, const ImageSource& source);

/// Returns the class of each pixel as [masks, 1, height, width], resized as the images are.
nd::Tensor readMasks(const MaskedImages& pairs, int64_t height, int64_t width, const CompiledSignature& compiled);

ImageFindings inspectMasks(const ImageSource& source, const ReadContext& context);

}  // namespace dl4cpp::data
