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
  Plan(compiler::Schedule schedule, compiler::KeptStore* store);

  /// First works out again whatever was kept from another `revision` of the state.
  void run(const Tensors& inputs, Tensors& outputs, Arena& arena, int64_t revision);

  int64_t stepCount() const { return std::ssize(schedule_.steps); }
  int64_t arenaBytes() const { return schedule_.arenaBytes; }

 private:
  /// Where one argument starts.
  struct Binding {
    int buffer;
    int64_t offset;
  };

  void provideOutputs(const Tensors& inputs, Tensors& outputs) const;
  void bind(const Tensors& inputs, const Tensors& outputs, std::byte* arena);
  void runStep(size_t index, bool observed) const;
  void refresh(int64_t revision);

  compiler::Schedule schedule_;
  compiler::KeptStore* store_;
  std::optional<int64_t> revision_;
  bool hasDoubles_ = false;        ///< Those who ask for float64 get its denormals too.
  std::vector<Binding> bindings_;  ///< For each step in turn: inputs, outputs, scratch.
  std::vector<size_t> firstBindings_;
  std::vector<std::byte*> bases_;
  std::vector<std::byte*> addresses_;
  std::byte* taskScratch_ = nullptr;
};

struct CompileOptions {
  bool optimize = true;
  bool stateIsSettled = false;
  compiler::KeptStore* store = nullptr;  ///< Without one, every run does all the work.
};

/// The plan that computes `outputs` and the trace's updates from `inputs`.
Plan compile(Trace& trace, std::vector<int> inputs, std::vector<int> outputs, const CompileOptions& options);

}  // namespace dl4cpp::nd
