#pragma once

#include <span>

#include "keras/layer_call.h"

namespace dl4cpp::interop::keras {

/// This says how many arrays Keras stores for a layer, not counting those of layers inside it.
struct Arrays {
  size_t trained = 0;
  size_t fixed = 0;
};

/// This says what becomes of the mask of a layer's input.
enum class Masks : uint8_t { Dropped, Kept, KeptByKeras3, Mapped };

/// This is a row of the table of supported layers.
struct Mapper {
  const char* types;    ///< Spaces separate them.
  const char* becomes;  ///< The manual shows this.
  Values (*map)(LayerCall& call);
  Masks masks = Masks::Dropped;
  Arrays (*arrays)(const Layer& layer) = nullptr;
};

// Each file of layers/ has a part of the table.
std::span<const Mapper> modelMappers();
std::span<const Mapper> coreMappers();
std::span<const Mapper> imageMappers();
std::span<const Mapper> augmentationMappers();
std::span<const Mapper> sequenceMappers();
std::span<const Mapper> mergingMappers();
std::span<const Mapper> opMappers();

/// Returns null for a type that is not supported.
const Mapper* findMapper(std::string_view type);
Arrays arraysOf(const Layer& layer);

/// Counts `kKernels` arrays, and a bias unless `use_bias` is off.
template <size_t kKernels>
Arrays kernelsAndBias(const Layer& layer) {
  return {kKernels + (layer.config.flag("use_bias", true) ? 1 : 0)};
}

/// Throws one UnsupportedError that names every layer whose type, activation or option dl4cpp lacks.
void refuseWhatIsMissing(const Layer& model);

/// Returns the table in Markdown.
std::string supportedLayers();

}  // namespace dl4cpp::interop::keras
