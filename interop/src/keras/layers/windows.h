#pragma once

#include <numeric>

#include "keras/layer_call.h"

// The layers with a sliding window share these helpers.
namespace dl4cpp::interop::keras {

/// Returns the number of spatial axes, such as the 2 of `Conv2DTranspose`.
inline int64_t spatialRank(const LayerCall& call) {
  const std::string& type = call.layer().type;
  return type.at(type.find_first_of("123")) - '0';
}

/// Calls `make` with a default `Family<rank>`.
template <template <size_t> class Family, size_t kMaxRank = 3, class Make>
nn::AnyLayer ofRank(int64_t rank, Make make) {
  if constexpr (kMaxRank == 3) {
    if (rank == 3) return make(Family<3>());
  }
  return rank == 2 ? nn::AnyLayer(make(Family<2>())) : nn::AnyLayer(make(Family<1>()));
}

inline nn::ConvolutionMode modeOf(const Config& config) {
  const std::string padding = config.text("padding", "valid");
  if (padding == "valid") return nn::ConvolutionMode::Truncate;
  if (padding == "same") return nn::ConvolutionMode::Same;
  if (padding == "causal") return nn::ConvolutionMode::Causal;
  throw InputError(unknownName("padding", padding, {"valid", "same", "causal"}));
}

template <class Windowed>
Windowed withWindow(Windowed layer, const Config& config, const char* kernelKey = "kernel_size") {
  layer.kernelSize(integersOf(config.at(kernelKey))).convolutionMode(modeOf(config));
  if (config.find("strides") != nullptr) layer.stride(config.integers("strides"));
  if (config.find("dilation_rate") != nullptr) layer.dilation(config.integers("dilation_rate"));
  return layer;
}

/// Turns a kernel [cells..., a, b] into [b, a, cells...].
inline nd::Axes channelsFirst(int64_t rank) {
  nd::Axes order(rank + 2);
  std::iota(order.begin() + 2, order.end(), 0);
  order[0] = rank + 1;
  order[1] = rank;
  return order;
}

}  // namespace dl4cpp::interop::keras
