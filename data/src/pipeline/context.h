#pragma once

#include <set>

#include "io/place.h"
#include "sets/split.h"
#include "signature/compiled.h"

namespace dl4cpp::data {

enum class Purpose : uint8_t {
  Train,     ///< The signature is being fitted on this source.
  HeldOut,   ///< The source is read before training starts, so it may have classes that the signature is yet to get.
  Evaluate,  ///< The signature is final.
  Predict,   ///< The signature is final, and labels are not read.
};

/// Passes on only the first message on each topic.
class Warnings {
 public:
  explicit Warnings(const Warn& warn) : warn_(warn) {}

  void add(const std::string& topic, const std::string& message) {
    if (warn_ && topics_.insert(topic).second) warn_(message);
  }

 private:
  const Warn& warn_;
  std::set<std::string> topics_;
};

/// The classes of one output that only a held-out source has. They are numbered after those of the signature.
struct NewClasses {
  std::vector<std::string> names;
  NameIndex index;
};

/// What a reader goes by. It cannot change the signature: all that it hands back is in `newClasses` and its result.
struct ReadContext {
  const Signature& signature() const { return compiled->signature; }
  bool hasLabels() const { return purpose != Purpose::Predict; }
  const Slots& slots() const { return compiled->slots(hasLabels()); }

  ModelHints::Input inputHint(size_t index, const std::string& name = {}) const {
    return hints != nullptr ? hints->input(index, name) : ModelHints::Input();
  }
  ModelHints::Output outputHint(size_t index, const std::string& name = {}) const {
    return hints != nullptr ? hints->output(index, name) : ModelHints::Output();
  }

  void warn(const std::string& topic, const std::string& message) const {
    if (warnings != nullptr) warnings->add(topic, message);
  }

  /// Returns a context that reads by another signature.
  ReadContext with(Signature other) const {
    return {compile(std::move(other)), purpose, warnings, hints, {}, dtype, normalize, role, keep, future};
  }
  /// Returns a context that may outlive this one, for a stream's later passes. The first has given the warnings.
  ReadContext detached() const { return {.compiled = compiled, .purpose = purpose, .dtype = dtype}; }

  /// Returns the encoding to read a text file in: the one that its source states, or else as `inheritedEncoding` says.
  std::optional<std::string> encodingOf(const std::filesystem::path& file,
                                        const std::optional<std::string>& stated) const;

  std::shared_ptr<const CompiledSignature> compiled;
  Purpose purpose;
  Warnings* warnings = nullptr;
  const ModelHints* hints = nullptr;
  std::vector<NewClasses> newClasses;          ///< This has an entry for each output up to the last that has any.
  nd::DataType dtype = nd::DataType::Float32;  ///< The network has this dtype.
  std::vector<Normalize> normalize;            ///< In training, the inputs are going to be scaled in these ways.
  Role role = Role::None;                      ///< The source has this place in a config, if it has one.
  std::vector<std::string> keep;               ///< A prediction carries these columns through.
  bool future = false;                         ///< It takes only the last window of each series.
};

}  // namespace dl4cpp::data
