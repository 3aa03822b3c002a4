#pragma once

#include <string>
#include <vector>

#include "dl4cpp/nn/computation_graph.h"

// One table of cases drives the checks in table_test.cpp, and every built-in layer must appear in it.
namespace dl4cpp::test {

constexpr nd::DataType kDouble = nd::DataType::Float64;

struct LayerCase {
  /// One layer as YAML, or several with commas between them. The inputs are named a, b and so on, and the first layer
  /// reads them all unless it names its own. The last gets a squared-error loss if it has none.
  std::string layers;
  nn::InputTypes inputs;
  /// If not 0, the features are whole numbers below this, and have no gradient.
  int64_t indices = 0;
  /// Whether the values of masked steps cannot change a result. Cases with a sequence for an input also run masked.
  bool hidesMasked = true;
};

/// Adds to the table. Returns true, so that it can initialise a variable at namespace scope.
bool addLayerCases(const std::vector<LayerCase>& cases);
const std::vector<LayerCase>& layerCases();

/// A registry's schemas as the library left them, without the members that tests add.
const Node& builtInSchemas(std::string_view family);

/// Gives the case in float64, with the offsets that a `Trial` has or without.
nn::GraphConfig configOf(const LayerCase& layerCase, bool withOffsets);

/// A case as a float64 network with random parameters, and a batch for it.
struct Trial {
  static constexpr int64_t kExamples = 3;

  Trial(const LayerCase& layerCase, bool masked);

  /// Each input passes through a layer that adds a parameter `a_offset` and so on, of the shape of the batch. Its
  /// gradient is that of the input, and it can fill masked steps that the network would clear on entry.
  nn::ComputationGraph net;
  data::MultiDataSet batch;
};

/// A float64 network of `layers`, given as in a case, over one input named `in`.
nn::ComputationGraph networkOf(const std::string& layers, const nn::InputType& input);

/// The largest difference between two tensors of one shape, over the larger of 1 and the largest expected value.
/// Infinite if the shapes differ or a value is not finite.
double distance(const nd::Tensor& actual, const nd::Tensor& expected);

}  // namespace dl4cpp::test
