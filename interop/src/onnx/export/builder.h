#pragma once

#include <set>

#include "dl4cpp/nd/op.h"
#include "onnx/model_def.h"

// Layers are traced with every size known. So a model is traced several times, with other sizes of its free axes in
// each trial. A number that differs between the trials is computed in the file, from the shapes of earlier values.
namespace dl4cpp::interop::onnx {

/// This is one number as each trial has it.
using Size = std::vector<int64_t>;
using Sizes = std::vector<Size>;

bool isFixed(const Size& size);
/// Turns a list for each trial into a Size for each entry.
Sizes sizesOf(const std::vector<nd::Shape>& lists);

/// Adds nodes to a graph, or to the body of a loop.
class Builder {
 public:
  /// No value gets one of the `reserved` names, unless it is asked for.
  explicit Builder(std::set<std::string> reserved);
  /// Returns a builder for a body, which sees the values of this one.
  Builder inner() const;

  std::string freshName(std::string_view stem);
  /// Returns the name of the node's output.
  std::string add(const std::string& op, Names inputs, nd::Attributes attributes = {});
  std::string constant(const nd::Tensor& array);
  std::string cast(const std::string& value, nd::DataType dtype);
  std::string integers(const nd::Shape& values) { return constant(nd::array(values)); }

  /// Notes the shape of a value, from which its sizes can be had. With `preferred`, they are taken from no earlier one.
  void noteShape(const std::string& value, const Sizes& shape, bool preferred = false);
  /// Returns a vector of int64. Throws an UnsupportedError if a size follows from no shape in a simple way.
  std::string vectorOf(const Sizes& sizes);
  /// Returns a constant that differs between the trials, if it is a multiple of a size or rises evenly along each axis.
  std::string varyingConstant(const nd::Tensors& arrays);

  GraphDef graph;

 private:
  struct Source {
    std::string value;
    int64_t axis;
  };

  /// These return a vector of one int64, the second none if the size is no multiple of a known one plus a constant.
  std::string valueOf(const Size& size);
  std::optional<std::string> linearValueOf(const Size& size);
  std::string uniformValueOf(const nd::Tensors& scalars);

  std::shared_ptr<std::set<std::string>> names_;
  std::map<Size, Source> sources_;
  std::map<Size, std::string> computed_;
};

}  // namespace dl4cpp::interop::onnx
