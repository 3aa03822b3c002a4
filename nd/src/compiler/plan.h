#pragma once

#include "compiler/ir.h"

namespace dl4cpp::nd {

/// Working memory that grows to the largest plan run in it.
class Arena {
 public:
  std::byte* reserve(int64_t bytes);

 private:
  std::shared_ptr<std::byte> memory_;
  int64_t bytes_ = -1;
};

/// A list of ready kernel calls. One thread runs it at a time.
class Plan {
 public:
  explicit Plan(compiler::Schedule schedule);

  void run(const Tensors& inputs, Tensors& outputs, Arena& arena);

  int64_t arenaBytes() const { return schedule_.arenaBytes; }

 private:
  /// Where one argument starts.
  struct Binding {
    int buffer;
    int64_t offset;
  };

  void provideOutputs(const Tensors& inputs, Tensors& outputs) const;
  void bind(const Tensors& inputs, const Tensors& outputs, std::byte* arena);

  compiler::Schedule schedule_;
  std::vector<Binding> bindings_;  ///< For each step in turn: inputs, outputs, scratch.
  std::vector<std::byte*> bases_;
  std::vector<std::byte*> addresses_;
};

/// The plan that computes `outputs` and the trace's updates from `inputs`.
Plan compile(const Trace& trace, std::vector<int> inputs, std::vector<int> outputs, bool optimize);

}  // namespace dl4cpp::nd
