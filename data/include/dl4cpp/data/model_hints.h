#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::data {

/// Where the channels of an image, or the features of a sequence, lie among the axes of an example.
enum class Layout : uint8_t {
  ChannelsFirst,  ///< Examples are [channels, height, width] or [size, time].
  ChannelsLast,   ///< Examples are [height, width, channels] or [time, size], as in Keras.
};

std::vector<std::string> enumNames(Layout);

/// What a loss wants its labels to be.
enum class LabelForm : uint8_t {
  Any,
  OneHot,       ///< Each label is a row of probabilities, as for mcxent and negative log likelihood.
  ClassNumber,  ///< Each label is a class's number, as for sparse mcxent.
  Binary,       ///< Each unit's label is 0 or 1, as for xent.
  Values,       ///< Labels are any real numbers and may be normalized, as for mse or mae on an identity activation.
  RawValues,    ///< Labels are numbers that must stay as they are, as for hinge or a bounded activation.
  Magnitudes,   ///< Labels may be scaled but not shifted, as for poisson, mape, or mse on a ReLU.
};

/// What a model's config already says. It decides what the data leave open, such as whether whole numbers are classes
/// or amounts, and data that contradict it are refused. Where names match, arrays come in the model's order.
struct ModelHints {
  struct Input {
    std::string name;
    /// The shape of one example as the model takes it, or empty. Flat rows are reshaped to it, and images resized.
    nd::Shape shape;
    /// Images, text and sequences of rows are given this layout. Arrays and flat rows are taken to have it already,
    /// unless their source says `channels_last`.
    std::optional<Layout> layout;
  };
  struct Output {
    std::string name;
    LabelForm form = LabelForm::Any;
    int64_t size = 0;  ///< This is n_out, or 0 where the data are to tell it.
    std::optional<bool> sequence;
    std::optional<Layout> layout;
    bool logits = false;            ///< For classes, the output gives scores that are not yet probabilities.
    std::vector<double> quantiles;  ///< The output gives these quantiles of each amount.
    /// An output with a season continues the series in its input, so its labels must be scaled as those are.
    std::optional<int64_t> season;
  };

  /// These find a hint by name where the model has that name, and otherwise by position. One that is absent is empty.
  Input input(size_t index, const std::string& name = {}) const;
  Output output(size_t index, const std::string& name = {}) const;
  /// Returns whether the input that `input` finds is among `indexInputs`.
  bool holdsIndices(size_t index, const std::string& name = {}) const;

  std::vector<Input> inputs;
  std::vector<Output> outputs;
  /// Only embeddings read these inputs, so they are never scaled. An empty name stands for every input.
  std::vector<std::string> indexInputs;
};

}  // namespace dl4cpp::data
