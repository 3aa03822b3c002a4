#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "backend/backend.h"

namespace dl4cpp::nd::compiler {

struct CachedConstant;

/// Says all that decides the bytes of a constant, so two constants with equal keys hold the same.
struct ConstantKey {
  // A source is one of these two. Every trace makes its literals anew, so they are known by their value.
  std::string literal;
  const std::byte* array = nullptr;

  // Any other constant is an output of a step, which either copies, packs or runs a program.
  const Backend* backend = nullptr;
  Program program;
  PackedFormat packs;
  std::vector<Argument> arguments;
  std::vector<const CachedConstant*> inputs;
  size_t output = 0;

  bool operator==(const ConstantKey&) const = default;
};

/// A value made from constants and state alone, such as packed weights, which outlasts the call that made it.
struct CachedConstant {
  /// Holds whatever its key names by address, so that those addresses go to nothing else.
  std::vector<std::shared_ptr<const void>> sources;

  Storage storage;                  ///< It has none if it is a source, or is only read to make other constants.
  std::optional<int64_t> revision;  ///< The storage was last filled from this revision of the state.
};

/// Lets the plans for all shapes and threads share one copy of each constant.
class ConstantCache {
 public:
  /// Gives the constant with this key, and makes it if no plan holds one. The caller holds `mutex`.
  std::shared_ptr<CachedConstant> intern(ConstantKey key, std::vector<std::shared_ptr<const void>> sources);

  std::mutex mutex;  ///< This is also held while constants are filled.

 private:
  struct Hash {
    size_t operator()(const ConstantKey& key) const;
  };

  std::unordered_map<ConstantKey, std::weak_ptr<CachedConstant>, Hash> constants_;
  size_t nextSweep_ = 0;
};

}  // namespace dl4cpp::nd::compiler
