#pragma once

#include <string>
#include <vector>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nn {

/// A size, length, height, width or depth that is known only once data arrives.
inline constexpr int64_t kUnknown = -1;

/// The shape of one example, as a network's input or a layer's output. A batch is [examples, size, extent...].
struct InputType {
  /// The value of a kind is the number of axes in `extent`.
  enum class Kind : uint8_t { FeedForward, Recurrent, Convolutional, Convolutional3D };

  static InputType feedForward(int64_t size) { return {size, {}}; }
  static InputType recurrent(int64_t size, int64_t length = kUnknown) { return {size, {length}}; }
  static InputType convolutional(int64_t height, int64_t width, int64_t channels) {
    return {channels, {height, width}};
  }
  static InputType convolutional3D(int64_t depth, int64_t height, int64_t width, int64_t channels) {
    return {channels, {depth, height, width}};
  }

  Kind kind() const;
  bool isSequence() const { return extent.size() == 1; }
  /// Gives [size, extent...].
  nd::Shape shape() const;
  /// Gives the number of values in an example, or `kUnknown`.
  int64_t elements() const;
  [[nodiscard]] InputType withSize(int64_t newSize) const { return {newSize, extent}; }

  bool operator==(const InputType&) const = default;

  int64_t size = 0;  ///< This counts the features or channels.
  nd::Shape extent;  ///< This is empty, [length], [height, width] or [depth, height, width].
  /// A network's input with this set arrives as [examples, extent..., size]. Layers always see channels first.
  bool channelsLast = false;
};

using InputTypes = std::vector<InputType>;

/// Gives text such as `20x12x12`, with `?` for what is unknown.
std::string toString(const InputType& type);

}  // namespace dl4cpp::nn

template <>
struct dl4cpp::Codec<dl4cpp::nn::InputType> {
  static void read(const Node& node, nn::InputType& type);
  static Node write(const nn::InputType& type);
  static void validate(const nn::InputType& type);
  static Node schema();
};
