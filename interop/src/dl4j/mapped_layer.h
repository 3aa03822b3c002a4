#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/nn/layer.h"
#include "dl4j/object.h"

namespace dl4cpp::interop::dl4j {

/// This is what is known of the activations between two mapped layers. DL4J saves no input shapes, so each layer says
/// what it can, and the facts spread from there to the network's inputs.
struct Form {
  bool operator==(const Form&) const = default;

  std::optional<int> axes;  ///< This counts the axes besides examples and features, so a sequence has 1 and an image 2.
  std::optional<int64_t> size;
  std::optional<bool> channelsLast;  ///< This says how DL4J holds them. Between our layers, channels always come first.
  std::optional<nd::Shape> extent;
  /// This is the sequence whose steps DL4J has made the examples here, if any. We keep them on axis 2, before `axes`.
  std::string foldedFrom;
  /// This says whether DL4J has made a row of each step of this sequence. If it is not set, it is as for the input.
  std::optional<bool> stepsAreRows;
};

/// This says what a mapped layer's output has in common with its inputs.
enum class Keeps : uint8_t {
  Nothing,
  Size,
  Axes,  ///< Their layout is kept too.
  Both,
  SumOfSizes,  ///< The axes are kept too.
};

/// This is one of our layers, standing for a DL4J layer, vertex or preprocessor, or a part of one.
struct MappedLayer {
  nn::AnyLayer layer;  ///< It is empty where the input is only passed on.
  Form in;
  Form out;
  Keeps keeps = Keeps::Both;
  std::string reference;  ///< This is a further input, of which the layer reads only the length or the mask.
  std::string missing;    ///< This says what dl4cpp lacks to train it, if anything.
  /// This says whether it leaves the DL4J layer's name, and so that of its parameters, to the layer before.
  bool trails = false;
  bool hasIdleState = false;  ///< This says whether DL4J saves updater state for it although it is frozen.
  bool hasColumnMajorWeights = false;
  bool skipsPointwise = false;  ///< DL4J has pointwise weights for it, and does not apply them.
  /// This says that it is to act along the last axis of DL4J's array, although it acts along the channels.
  bool actsOnLastAxis = false;
  std::vector<int64_t> inputSizes;  ///< This has the size of each input, where they differ.
};

using MappedLayers = std::vector<MappedLayer>;

/// Returns the layers with their parameters held still, running as in inference.
MappedLayers frozen(MappedLayers chain);

// These are told what is known of their input, and throw an UnsupportedError that names what dl4cpp lacks.

MappedLayers mapLayer(const Object& layer, const Form& from);
MappedLayers mapVertex(const Object& vertex, const Form& from);
/// `source` names the input.
MappedLayers mapPreprocessor(const Object& preprocessor, const Form& from, const std::string& source);

}  // namespace dl4cpp::interop::dl4j
