#pragma once

#include <filesystem>
#include <optional>

#include "dl4cpp/core/node.h"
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

  /// Adds an input that each run supplies. A size of -1 takes any size, and an input without a shape takes any rank.
  Variable placeholder(const std::string& name, DataType dtype, Shape shape);
  Variable placeholder(const std::string& name, DataType dtype);
  /// Adds a value that training changes, which starts as a copy of `array`.
  Variable variable(const std::string& name, const Tensor& array);
  /// Adds a copy of `array`. An array that an op is given directly becomes a constant without a name.
  Variable constant(const std::string& name, const Tensor& array);

  /// Replaces the name that `value` has, such as `matmul_3`, and returns it.
  Variable setName(const Variable& value, const std::string& name);
  std::string nameOf(const Variable& value) const;
  /// Wherever a name is taken, `node:0` also means `node`.
  Variable operator[](const std::string& name) const;
  bool contains(const std::string& name) const;

  /// Returns the dtype of the named value, if it is known before a run. A placeholder's always is.
  std::optional<DataType> dtypeOf(const std::string& name) const;
  /// Returns the named value's shape, with -1 for each size that depends on a feed, or nothing if its rank does too.
  std::optional<Shape> shapeOf(const std::string& name) const;

  /// These list their names in the order in which the values were added.
  Names placeholders() const;
  Names variables() const;
  Names constants() const;
  /// Returns the outputs that were set, or else every result that no op reads.
  Names outputs() const;
  void setOutputs(const Names& names);

  /// Returns the storage of a variable, which may be written to, or a copy of a constant or of a placeholder's default.
  [[nodiscard]] Tensor array(const std::string& name) const;
  /// Copies `array` into a variable or a constant, or makes it a placeholder's default. Dtype and shape must fit.
  void bind(const std::string& name, const Tensor& array);
  void convertToVariable(const std::string& constant);
  void convertToConstant(const std::string& variable);

  /// Casts a numeric `tensor` to the dtype of the named placeholder if that is floating, and otherwise returns it.
  [[nodiscard]] Tensor castForFeed(const std::string& name, const Tensor& tensor) const;

  /// Runs only the ops that the named values need, which by default are `outputs()`. Any value may be fed.
  [[nodiscard]] ExecutionResult run(const NamedTensors& feeds = {}, const Names& outputs = {}) const;
  /// Runs the graph and returns the last of `outputs()`.
  [[nodiscard]] Tensor result(const NamedTensors& feeds = {}) const;

  /// Computes the gradient of the scalar `y` with respect to each named value, or else to each floating variable. It
  /// adds nothing to the graph, whereas `nd::gradients` adds the gradients as values.
  [[nodiscard]] ExecutionResult gradients(const std::string& y, const NamedTensors& feeds = {}, Names with = {}) const;

  /// Applies the ops behind `outputs` within the body of a `Function`, to compile the graph together with other code.
  /// Variables that are not fed become the Function's state.
  [[nodiscard]] Tensors trace(Tracer& tracer, const NamedTensors& feeds, const Names& outputs) const;

  /// This goes up whenever what `trace` recorded goes stale, as when a constant is bound or converted.
  int64_t revision() const;

  /// Sets how this graph runs. Without a config, it uses the one in force on the calling thread.
  void setExecutionConfig(std::optional<ExecutionConfig> config);
  ExecutionConfig executionConfig() const;

  /// Counts the runs that have had to trace the graph instead of reusing a compiled plan.
  int64_t traceCount() const;

  /// Returns a line for each value, with its dtype and shape and where it comes from.
  std::string summary() const;

  /// This holds anything else that should be saved with the graph. It is null until something is put in it.
  Node& extras();
  const Node& extras() const;

  /// Replaces `file` atomically, so that a failed save leaves the old one intact.
  void save(const std::filesystem::path& file) const;
  [[nodiscard]] static Graph load(const std::filesystem::path& file);
  /// Tells from its content whether `save` wrote the file.
  static bool isGraphFile(const std::filesystem::path& file);

  class Impl;
  /// This is for the library's own use.
  Impl& impl() const { return *impl_; }

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace dl4cpp::nd
