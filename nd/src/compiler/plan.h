#pragma once

#include "compiler/ir.h"

namespace dl4cpp::nd {

/// Working memory on one device, which grows to the largest plan run in it.
class Arena {
 public:
  explicit Arena(Device device) : storage_{.device = device} {}

  Device device() const { return storage_.device; }
  std::byte* reserve(const Backend& backend, int64_t bytes);

 private:
  Storage storage_;
  int64_t bytes_ = -1;
};

/// A list of ready kernel calls on one backend. One thread runs it at a time.
class Plan {
 public:
  Plan(compiler::Schedule schedule, const Backend& backend, compiler::ConstantCache* cache);

  // The launches point into the plan's vectors, which a move keeps in place and a copy would not.
  Plan(Plan&&) noexcept = default;
  Plan& operator=(Plan&&) noexcept = default;

  /// Runs the steps, after it has recomputed any constants that were cached from another `revision` of the state.
  void run(const Tensors& inputs, Tensors& outputs, Arena& arena, int64_t revision);

  /// Runs the body of a loop from within a kernel. The steps on invariants run only in the first iteration, so the
  /// arena must be left alone until the last.
  void iterate(std::span<std::byte* const> inputs, std::span<std::byte* const> outputs, std::byte* arena, bool isFirst);

  int64_t stepCount() const { return std::ssize(schedule_.steps); }
  int64_t arenaBytes() const { return schedule_.arenaBytes; }

 private:
  /// Says where one argument starts.
  struct Binding {
    int buffer;
    int64_t offset;
  };

  void provideOutputs(const Tensors& inputs, Tensors& outputs) const;
  template <class Addresses>
  void bind(const Addresses& inputs, const Addresses& outputs, std::byte* arena);
  void bindScratch(std::byte* arena);
  void refreshConstants(int64_t revision);

  compiler::Schedule schedule_;
  const Backend* backend_;
  compiler::ConstantCache* cache_;
  std::optional<int64_t> revision_;
  bool usesFloat64_ = false;
  std::vector<std::byte*> bases_;      ///< There is one for each buffer.
  std::vector<Binding> bindings_;      ///< These are the inputs and outputs of each step in turn.
  std::vector<std::byte*> addresses_;  ///< There is one for each binding.
  std::vector<Launch> launches_;       ///< There is one for each step.
  std::byte* arena_ = nullptr;         ///< The launches have their scratch memory in this one.
};

}  // namespace dl4cpp::nd
