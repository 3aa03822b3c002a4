#pragma once

#include <mutex>
#include <unordered_map>

#include "dl4cpp/data/preprocessing.h"
#include "signature/names.h"
#include "text/tokens.h"

namespace dl4cpp::data {

/// The columns that a signature reads, in slots: those of each input, of each output if labels are read, the
/// sequence, the time and the weight. It points into the signature.
struct Slots {
  Slots(const Signature& signature, bool labels);

  size_t size() const { return columns.size(); }
  const Column& operator[](size_t slot) const { return *columns[slot]; }
  /// Returns whether a later table may lack the column.
  bool isOptional(size_t slot) const { return slot == time || slot == weight; }

  std::vector<const Column*> columns;
  std::vector<size_t> inputs;   ///< Each input starts at this slot, and the last entry is `firstLabel`.
  std::vector<size_t> outputs;  ///< Each output starts at this slot, and the last entry is `endOfLabels`.
  size_t firstLabel = 0;
  size_t endOfLabels = 0;
  std::optional<size_t> sequence;
  std::optional<size_t> time;
  std::optional<size_t> weight;
};

/// A signature with what follows from its facts worked out, and with its lookup tables. It never changes, so readers
/// on any number of threads share one.
struct CompiledSignature {
  explicit CompiledSignature(Signature facts);
  CompiledSignature(const CompiledSignature&) = delete;
  CompiledSignature& operator=(const CompiledSignature&) = delete;

  /// An input or output that the signature lacks has the library's conventions.
  const InputSignature& input(size_t index) const;
  const OutputSignature& output(size_t index) const;
  const Slots& slots(bool labels) const { return labels ? withLabels_ : withoutLabels_; }

  // Each of these gives a fact, or throws an InputError that says how to state it.

  Layout inputLayout(size_t index) const;
  const Scaling& inputScaling(size_t index) const;
  /// Pixels need their scaling to be known, even where other numbers go in as they are.
  const Scaling& pixelScaling(size_t index) const;
  ChannelOrder channelOrder(size_t index) const;
  Resize resize(size_t index) const;
  Task task(size_t index) const;
  Layout outputLayout(size_t index) const;
  /// Only a regression needs this to be known.
  const Scaling& outputScaling(size_t index) const;
  bool logits(size_t index) const;
  size_t positiveClass(size_t index) const;
  void requireClasses(size_t index) const;
  /// Throws for a label that is no number of a class, if the classes have no names.
  void requireClassNames(size_t index, std::string_view label) const;
  void requireColumns(bool labels) const;

  /// Returns an input's shape in the order of data that are read with channels first, or else as the model takes it.
  nd::Shape readShape(size_t index, bool channelsFirst) const;

  /// Returns whether a table's columns go by position, so that it is read by `positional()`.
  bool readsByPosition() const;
  /// Returns this signature with a column for each feature and label. It is made once, when a table first needs it.
  const std::shared_ptr<const CompiledSignature>& positional() const;

  const Signature stated;
  /// This is `stated` with the sizes, names and kinds of label column that its other facts imply.
  const Signature signature;
  std::vector<InputInfo> inputs;
  std::vector<OutputInfo> outputs;
  Normalizer normalizer;
  std::vector<NameIndex> categories;                    ///< Each slot of a feature has one.
  std::vector<NameIndex> classes;                       ///< Each output has one.
  std::unordered_map<std::string, int32_t> characters;  ///< These are the numbers of the first input's vocabulary.
  std::vector<Vocabulary> tokens;  ///< Each input has one, which is empty unless it has columns of text.

 private:
  Slots withLabels_;
  Slots withoutLabels_;
  mutable std::once_flag madePositional_;
  mutable std::shared_ptr<const CompiledSignature> positional_;
};

inline std::shared_ptr<const CompiledSignature> compile(Signature signature) {
  return std::make_shared<const CompiledSignature>(std::move(signature));
}

/// Returns whether the input is a column of images.
inline bool holdsImages(const InputSignature& input) {
  return !input.columns.empty() && input.columns[0].kind == ColumnKind::Image;
}

/// Returns the `logUnit` of each of an output's amounts, or 0 where one has none.
std::vector<double> logUnitsOf(const OutputSignature& output);

/// Gives the inputs and outputs the scalings of `normalizer`, and adds any that only it knows of.
void setScalings(Signature& signature, const Normalizer& normalizer);

}  // namespace dl4cpp::data
