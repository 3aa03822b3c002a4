#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/nn/layer.h"
#include "dl4j/object.h"

namespace dl4cpp::interop::dl4j {

/// What is known of the activations between two mapped layers. DL4J saves no input shapes, so each layer says what it
/// can, and the facts spread from there to the network's inputs.
struct Form {
  bool operator==(const Form&) const = default;

  std::optional<int> axes;  ///< Besides examples and features: 1 for a sequence, 2 for an image.
  std::optional<int64_t> size;
  std::optional<bool> channelsLast;  ///< How DL4J holds them. Between our layers, channels always come first.
  std::optional<nd::Shape> extent;
  /// The sequence whose steps DL4J has made the examples here, if any. We keep them on axis 2, before `axes`.
  std::string foldedFrom;
};

/// What a mapped layer's output has in common with its inputs.
enum class Keeps : uint8_t {
  Nothing,
  Size,
  Axes,  ///< And their layout.
  Both,
  SumOfSizes,  ///< And the axes.
};

/// One of our layers, standing for a DL4J layer, vertex or preprocessor, or a part of one.
struct MappedLayer {
  nn::AnyLayer layer;  ///< None where the input is only passed on.
  Form in;
  Form out;
  Keeps keeps = Keeps::Both;
  std::string reference;  ///< A further input, of which the layer reads only the length or the mask.
  std::string missing;    ///< What dl4cpp lacks to train it, if anything.
  bool trails =
      false;  ///< Whether it leaves the DL4J layer's name, and so that of its parameters, to the layer before.
  bool hasIdleState = false;  ///< Whether DL4J saves updater state for it although it is frozen.
};

using MappedLayers = std::vector<MappedLayer>;

/// The layers with their parameters held still, running as in inference.
MappedLayers frozen(MappedLayers chain);

// These are told what is known of their input, and throw an UnsupportedError that names what dl4cpp lacks.

MappedLayers mapLayer(const Object& layer, const Form& from);
MappedLayers mapVertex(const Object& vertex, const Form& from);
/// `source` names the input.
MappedLayers mapPreprocessor(const Object& preprocessor, const Form& from, const std::string& source);

}  // namespace dl4cpp::interop::dl4j
