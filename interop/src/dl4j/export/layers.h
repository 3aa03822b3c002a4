#pragma once

#include "dl4j/export/java.h"
#include "dl4j/object.h"

namespace dl4cpp::interop::dl4j {

/// One of our layers as it is being written.
struct LayerWriter {
  LayerWriter(const Placed& where, Notes& all) : placed(where), notes(all), keys(where.layer, nn::Layer::registry()) {}

  const nn::InputType& input() const { return placed.inputs[0]; }
  int64_t axes() const { return std::ssize(input().extent); }

  /// Returns DL4J's object for the layer's activation. Outside rows and outputs, a softmax there has another axis.
  Node activation(const char* key = "activation");
  /// Returns it as the member of an enum, which layers that are built on SameDiff hold.
  Node enumActivation();
  /// Makes a layer that maps `nin` features to `nout`, with this one's activation and training settings.
  Node weighted(std::string_view name, JavaFields fields = {});
  /// Makes a layer that has only the training settings.
  Node trained(std::string_view name, JavaFields fields);
  /// Makes a layer that is built on SameDiff, with the training settings.
  Node onSameDiff(std::string_view name, JavaFields fields);
  /// Writes the layer inside a wrapper, on such an input.
  Node wrapped(const nn::InputType& input);
  /// Asks for the preprocessor that gives the layer rows, and for a sequence the one that makes a sequence again.
  Node onRows(Node layer);

  const Placed& placed;
  Notes& notes;
  OwnKeys keys;
  Node preprocessor;
  std::vector<Node> trailers;  ///< These layers follow it.
};

/// Returns a layer or a vertex.
using WriteLayer = Node (*)(LayerWriter& w);

const Table<WriteLayer>& spatialWriters();
const Table<WriteLayer>& vertexWriters();

/// Returns the preprocessor that flattens an image or a volume.
Node flattening(const nn::InputType& input);

}  // namespace dl4cpp::interop::dl4j
