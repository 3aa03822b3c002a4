#pragma once

#include <optional>
#include <set>

#include "dl4cpp/data/preprocessing.h"
#include "table/columns.h"

namespace dl4cpp::data {

/// The state behind a Preprocessing.
struct Schema {
  void fields(Fields& f);
  void check() const;

  std::vector<InputInfo> inputs;
  std::vector<OutputInfo> outputs;
  Normalizer normalizer;

  std::string format;  ///< Of the training source. Empty for a model that was trained elsewhere.
  std::optional<TableSchema> table;
  nd::Shape imageShape;  ///< What image files become, which a flat input does not tell.
  Resize resize = Resize::Stretch;
  bool channelsLast = false;
  ArraySource::Parts<std::string> arrays;  ///< Names in the training archive.
};

enum class Purpose : uint8_t {
  Train,     ///< The source fills in the schema.
  HeldOut,   ///< It is read before training starts, so it may still add a class.
  Evaluate,  ///< The schema is final.
  Predict,   ///< So too, and labels are not read.
};

/// What a reader needs while it opens a source.
class Opening {
 public:
  Opening(std::shared_ptr<Schema> schema, Purpose purpose, ModelHints hints = {}, Warn warn = {})
      : schema(std::move(schema)), purpose(purpose), hints(std::move(hints)), warn_(std::move(warn)) {}

  bool hasLabels() const { return purpose != Purpose::Predict; }
  bool learnsInputs() const { return purpose == Purpose::Train || schema->inputs.empty(); }

  /// By name where the model has it, else by position.
  ModelHints::Input inputHint(size_t index, const std::string& name = {}) const;
  ModelHints::Output outputHint(size_t index, const std::string& name = {}) const;

  /// Passes on only the first message on each `topic`.
  void warn(const std::string& topic, const std::string& message);

  std::shared_ptr<Schema> schema;
  Purpose purpose;
  ModelHints hints;
  /// For a streamed training source: whether the example at a position is trained on, rather than held out.
  std::function<bool(int64_t)> trainsOn = [](int64_t) { return true; };

 private:
  Warn warn_;
  std::set<std::string> topics_;
};

/// The shape that examples of `actual` shape are given to suit `wanted`. It is `actual` unless a reshape is sure to
/// mean the same: from or to flat rows, or with axes of size 1 added or dropped.
nd::Shape adaptShape(const nd::Shape& actual, const nd::Shape& wanted);

/// Records the shape of an input, or checks it against the one that the model was trained on.
void settleInput(Opening& opening, size_t index, const nd::Shape& shape, const std::string& source);

}  // namespace dl4cpp::data
