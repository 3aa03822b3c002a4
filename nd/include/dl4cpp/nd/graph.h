#pragma once

#include <filesystem>
#include <optional>

#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nd/execution_result.h"
#include "dl4cpp/nd/function.h"

namespace dl4cpp::nd {

/// A differentiable graph of ops, like DL4J's SameDiff. Any op applied to one of its values adds a node:
///
///     Graph graph;
///     Variable x = graph.placeholder("x", DataType::Float32, {-1, 4});
///     Variable w = graph.variable("w", random.normal({4, 3}));
///     graph.setName(softmax(matmul(x, w)), "y");
///     Tensor y = graph.run({{"x", batch}}, {"y"})["y"];
///
/// A Graph is a handle: copies share it. Many threads may run one at once, as long as none changes it.
class Graph {
 public:
  using Names = std::vector<std::string>;

  Graph();

  /// An input that each run supplies. A size of -1 takes any size; without a shape, any rank.
  Variable placeholder(const std::string& name, DataType dtype, Shape shape);
  Variable placeholder(const std::string& name, DataType dtype);
  /// A value that training changes, starting as a copy of `array`.
  Variable variable(const std::string& name, const Tensor& array);
  /// A copy of `array`. An array that an op is given directly becomes a constant without a name.
  Variable constant(const std::string& name, const Tensor& array);

  /// Replaces the name that `value` has, such as `matmul_3`, and returns it.
  Variable setName(const Variable& value, const std::string& name);
  std::string nameOf(const Variable& value) const;
  /// Wherever a name is taken, `node:0` also means `node`.
  Variable operator[](const std::string& name) const;
  bool contains(const std::string& name) const;

  /// In the order in which they were added.
  Names placeholders() const;
  Names variables() const;
  Names constants() const;
  /// Those that were set, or else every result that no op reads.
  Names outputs() const;
  void setOutputs(const Names& names);

  /// The storage of a variable, which may be written to, or a copy of a constant or of a placeholder's default.
  Tensor array(const std::string& name) const;
  /// Copies `array` into a variable or a constant, or makes it a placeholder's default. Dtype and shape must fit.
  void bind(const std::string& name, const Tensor& array);
  void convertToVariable(const std::string& constant);
  void convertToConstant(const std::string& variable);

  /// `tensor` in the dtype of the named placeholder, if both are numbers and that one is floating; else as it is.
  Tensor castForFeed(const std::string& name, const Tensor& tensor) const;

  /// Runs only the ops that the named values need; by default those of `outputs()`. Any value may be fed.
  ExecutionResult run(const NamedTensors& feeds = {}, const Names& outputs = {}) const;
  /// The last of `outputs()`.
  Tensor result(const NamedTensors& feeds = {}) const;

  /// The gradient of the scalar `y` with respect to each named value; by default each floating variable. It adds
  /// nothing to the graph, whereas `nd::gradients` adds the gradients as values.
  ExecutionResult gradients(const std::string& y, const NamedTensors& feeds = {}, Names with = {}) const;

  /// Applies the ops behind `outputs` within the body of a `Function`, to compile the graph together with other code.
  /// Variables that are not fed become the Function's state.
  Tensors trace(Tracer& tracer, const NamedTensors& feeds, const Names& outputs) const;

  /// Goes up whenever what `trace` recorded goes stale, as when a constant is bound or converted.
  int64_t revision() const;

  /// How this graph runs. Without a config, it is the one in force on the calling thread.
  void setExecutionConfig(std::optional<ExecutionConfig> config);
  ExecutionConfig executionConfig() const;

  /// How many times a run has had to trace the graph instead of reusing a compiled plan.
  int64_t traceCount() const;

  /// A line for each value, with its dtype and shape and where it comes from.
  std::string summary() const;

  void save(const std::filesystem::path& file) const;
  static Graph load(const std::filesystem::path& file);
  /// Whether `save` wrote the file, going by its content.
  static bool isGraphFile(const std::filesystem::path& file);

  class Impl;
  /// For the library's own use.
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace dl4cpp::nd
