#pragma once

#include <map>

#include "keras/config.h"

// Every key of a layer's config, and every argument of a call, is read by a mapper, or is known to be harmless, or is
// refused by name. These say which.
namespace dl4cpp::interop::keras {

/// This is what would be wrong if a key were left out.
enum class Effect : uint8_t { None, OnTraining, OnOutputs };

/// `entry` is a key that the mapper of a layer of this type did not read.
Effect effectOf(const std::string& type, const Node& entry);

/// Tells whether `entry` changes the outputs in a way that no mapper follows, so that it can be named before any runs.
bool isRefusedOption(const Node& entry);
/// Lists those options for the manual.
std::string refusedOptions();

/// Returns text such as `renorm=true` or `kernel_regularizer=OrthogonalRegularizer`.
std::string describe(const Node& entry);

/// Describes each key of `config` that was not read, unless it is null or `harmless`, which spaces separate.
std::vector<std::string> unreadKeys(const Config& config, std::string_view harmless = {});

/// Collects what dl4cpp lacks for a model to run, so that one error can name it all.
class Missing {
 public:
  void add(const std::string& what, const std::string& layer);
  /// Throws an UnsupportedError unless nothing is missing.
  void refuse() const;

 private:
  std::map<std::string, std::vector<std::string>> layers_;
};

}  // namespace dl4cpp::interop::keras
