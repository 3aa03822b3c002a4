#pragma once

#include <functional>

#include "dl4cpp/nn/activation.h"
#include "dl4j/mapped_layer.h"

// A mapper turns one class of DL4J into our layers. These are the tables of them, and what they have in common.
namespace dl4cpp::interop::dl4j {

using Mapper = MappedLayers (*)(const Object& object, const Form& from);

const Table<Mapper>& basicLayers();
const Table<Mapper>& spatialLayers();
const Table<Mapper>& sequenceLayers();
const Table<Mapper>& objectLayers();

using Keys = std::vector<std::pair<std::string, Node>>;

/// Makes a layer from its YAML keys. Those whose value is null are left out.
nn::AnyLayer makeLayer(std::string type, Keys keys = {});

/// Makes a wrapper of the given type around `inner`.
nn::AnyLayer wrapped(std::string type, const nn::AnyLayer& inner, Keys keys = {});

/// Returns the keys of the layer inside any wrappers.
Node& innermost(Node& layer);

/// Returns our name for the member of DL4J's enum under `key`.
template <class Enum>
Node enumAt(const Object& object, std::string_view key) {
  const std::optional<Enum> value = enumLike<Enum>(object[key].asString());
  if (!value) object.refuse(str(key, ' ', object.text(key)));
  return toNode(*value);
}

/// Returns the keys of a sliding window with so many axes.
Keys windowOf(const Object& layer, size_t axes, const char* kernelKey = "kernelSize",
              const char* modeKey = "convolutionMode");

/// Returns the layout that the first of the object's data format fields names. With none, the channels come first.
Form layoutOf(const Object& object, int axes);

/// The input is rows of features or, where DL4J has made rows of a sequence's steps, that sequence.
inline const Form kRows{.axes = 0};

/// Gives `mapped` the updaters, penalties and so on of `layer`.
MappedLayer withTraining(MappedLayer mapped, const Object& layer);

/// Makes a layer that maps `nin` features to `nout`, with the activation, dropout and training settings of `layer`.
MappedLayer weighted(const Object& layer, std::string type, Keys keys, const Form& in);

/// Returns the keys that all kinds of attention have.
Keys headsOf(const Object& attention);

/// Runs `read`. What it finds unsupported or leaves unread matters only in training, so `mapped` just takes note.
void forTraining(MappedLayer& mapped, const Object& layer, const std::function<void()>& read);

/// Makes a layer that applies the activation to DL4J's whole array.
MappedLayer activationOf(const nn::Activation& activation);

/// Returns a `weighted` layer that applies its activation to its whole array, and not to rows or steps.
MappedLayers activatedAsAWhole(MappedLayer mapped);

/// Returns `mapped`, after the dropout of `layer` if it has any.
MappedLayers afterDropout(const Object& layer, MappedLayer mapped);

/// Replaces the mask by that of the vertex `source`, or drops it if that is empty.
MappedLayer maskOf(std::string source);

/// Moves the channels of an array with `axes` further axes to the end, or the last axis to their place.
nn::AnyLayer rotation(int axes, bool channelsToEnd);

/// Gives each example the shape [size, extent...].
MappedLayer reshapeTo(const nd::Shape& shape);

/// Makes known a shape that a layer depends on, be it at the network's input or behind layers of unknown extent.
MappedLayer assumeShape(const nd::Shape& shape, bool channelsLast = false);

}  // namespace dl4cpp::interop::dl4j
