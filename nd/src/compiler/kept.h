#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nd::compiler {

/// A value made from constants and state alone, such as packed weights, which outlasts the call that made it.
struct Kept {
  std::shared_ptr<std::byte> memory;
  std::optional<int64_t> revision;  ///< Of the state that it was made from.
  Tensors sources;                  ///< Held so that their addresses, by which it is known, go to nothing else.
};

/// Lets the plans for all shapes and threads share one copy of each kept value.
class KeptStore {
 public:
  /// The value with this fingerprint, made now if no plan holds it.
  std::shared_ptr<Kept> share(uint64_t fingerprint, int64_t bytes, const Tensors& sources);

  std::mutex mutex;  ///< Also held while values are filled.

 private:
  std::map<uint64_t, std::weak_ptr<Kept>> values_;
  size_t nextSweep_ = 0;
};

}  // namespace dl4cpp::nd::compiler
