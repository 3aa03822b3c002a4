#pragma once

#include "dl4cpp/nd/internal/recording.h"
#include "onnx/export/builder.h"

namespace dl4cpp::interop::onnx {

inline constexpr int64_t kExportedOpset = 20;

using Trials = std::vector<const nd::Recording*>;

/// Returns `x`, which gets that name in the file.
nd::Tensor named(const nd::Tensor& x, const std::string& name);

/// Rewrites the ops that have no emitter, where it can.
std::optional<nd::Tensors> lower(nd::Tracer& tracer, const nd::Op& op, const nd::Tensors& inputs,
                                 const nd::Attributes& attributes);

/// Adds the nodes of a recording to a graph, given the names of its inputs.
class Translation {
 public:
  Translation(Builder& builder, Trials trials, const Names& inputs);

  /// Returns the name of a value, or none for an absent one.
  std::string nameOf(int value);
  /// Returns a value that is the same array in every trial, or else an absent tensor.
  nd::Tensor constantOf(int value) const;
  Sizes shapeOf(int value) const;
  /// Returns the type of a value for a graph's list of inputs or outputs. Its free axes have no names.
  ValueDef describe(int value, std::string name) const;

  Builder& builder;
  const Trials trials;

 private:
  void translate(size_t index);

  std::map<int, std::string> names_;
  std::map<int, nd::Tensor> folded_;
};

/// One node, as its emitter sees it.
class NodeView {
 public:
  NodeView(Translation& whole, size_t index) : whole(whole), node(whole.trials[0]->nodes[index]), index_(index) {}

  std::string operator[](size_t input) const { return whole.nameOf(node.inputs.at(input)); }
  Names inputs() const;
  const nd::Spec& specOf(int value) const { return whole.trials[0]->values[value].spec; }
  nd::DataType dtype(size_t input = 0) const { return specOf(node.inputs[input]).dtype; }
  int64_t rank() const { return std::ssize(specOf(node.inputs[0]).shape); }
  Sizes outputShape() const { return whole.shapeOf(node.outputs[0]); }

  /// Returns an attribute that is a number or a list, as each trial has it.
  Sizes sizes(std::string_view attribute) const;
  /// Returns one that must be the same in all trials.
  nd::Shape fixed(std::string_view attribute) const;
  int64_t integer(std::string_view attribute) const { return fixed(attribute).at(0); }
  std::vector<const nd::Recording::Node*> inEachTrial() const;

  std::string add(const std::string& op, Names inputs, nd::Attributes attributes = {}) const {
    return whole.builder.add(op, std::move(inputs), std::move(attributes));
  }
  std::string integers(const nd::Shape& values) const { return whole.builder.integers(values); }
  std::string number(double value) const { return whole.builder.constant(nd::scalar(value, dtype())); }

  Translation& whole;
  const nd::Recording::Node& node;

 private:
  size_t index_;
};

/// An emitter adds the nodes for one of nd's ops, and returns the names of its outputs. Saved ones may be left off.
using Emitter = std::function<Names(const NodeView&)>;
using Emitters = std::map<std::string_view, Emitter>;

Emitters elementwiseEmitters();
Emitters shapeEmitters();
Emitters neuralEmitters();

/// Returns null if there is none.
const Emitter* findEmitter(const nd::Op& op);

}  // namespace dl4cpp::interop::onnx
