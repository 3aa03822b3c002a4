#pragma once

#include <array>
#include <exception>
#include <functional>

#include "graph/subgraph.h"

namespace dl4cpp::nd {

/// What is known of a value before any run. Shape rules take only known sizes, so each op is tried twice, with two
/// different stand-ins for the unknown ones. A size on which the two trials disagree is unknown.
struct Forecast {
  struct Trial {
    Spec spec;
    Tensor array;  ///< The value itself where it is small and follows from constants and shapes.
  };

  /// Of a value whose unknown sizes are -1.
  static Forecast of(const Spec& spec);
  static Forecast ofConstant(const Tensor& array);
  static Forecast unknown(std::string obstacle);

  bool isKnown() const { return obstacle.empty(); }

  Spec spec;
  std::array<Trial, 2> trials;
  std::string obstacle;        ///< Why not even the rank is known.
  std::exception_ptr mistake;  ///< Set if the op that makes the value is sure to fail.
};

/// Forecasts for the values of a subgraph, which may still grow. They are made on demand and stay where they are.
class Inference {
 public:
  /// `argument` gives the forecast for the body's argument at a position.
  explicit Inference(const Subgraph& graph, std::function<Forecast(size_t)> argument = {})
      : graph_(graph), argument_(std::move(argument)) {}

  const Forecast& operator[](int value);

  /// Drops the forecasts of values that the subgraph no longer has.
  void shrink() { forecasts_.resize(std::min(forecasts_.size(), graph_.values.size())); }

 private:
  Forecast ofSource(const Subgraph::Value& source);
  std::vector<Forecast> ofOutputs(const Subgraph::Node& node);

  const Subgraph& graph_;
  std::function<Forecast(size_t)> argument_;
  size_t argumentsSeen_ = 0;
  std::deque<Forecast> forecasts_;
};

/// `a` with -1 for the sizes on which `b` differs. Throws if their dtypes or ranks differ.
Spec common(Spec a, const Spec& b);

}  // namespace dl4cpp::nd
