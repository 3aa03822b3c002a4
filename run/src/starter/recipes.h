#pragma once

#include <string>
#include <vector>

#include "dl4cpp/data/inspect.h"

// A recipe follows from the size of the data and the kinds of their columns. docs/recipes.md gives the reasons.
namespace dl4cpp::run {

/// A column of images is read with so many pixels a side.
inline constexpr int64_t kImageSide = 64;

enum class HeldOutSets : uint8_t { None, Test, ValidationAndTest };

/// Each text is lines of YAML.
struct Recipe {
  std::string model;
  std::string preparation;  ///< These lines end the section `data`.
  std::string training;
  double heldOutShare = 0.1;  ///< Each set that is split off has this share.
};

/// The columns that one input of a network takes.
struct TableInput {
  enum class Kind : uint8_t {
    Numbers,
    Discrete,  ///< Each value of these numbers comes so often that it may have a meaning of its own.
    OneHot,
    Embedded,
    Text,
    Image,
    Series,  ///< This is the label's own past.
    Past,    ///< These covariates are known up to the window's end.
    Known,   ///< These are known over the horizon too.
  };

  Kind kind;
  std::string name;
  int64_t width = 0;   ///< It has about so many features, or so many columns if they are embedded.
  int64_t values = 0;  ///< Its columns have so many categories in all, or its texts about so many words each.
  bool hasOutliers = false;
};

struct TableTask {
  data::Task task = data::Task::Regression;
  int64_t rows = 0;
  int64_t classes = 1;
  bool hasOutliers = false;  ///< A few labels dwarf the others.
  bool isTimed = false;      ///< The latest rows are held out.
  std::string rareClass;     ///< Of two classes, this one has only that share of the rows.
  double rareShare = 0;
  std::vector<TableInput> inputs;
};

/// Returns the sets that so many examples can spare.
HeldOutSets heldOutFor(int64_t examples);

std::string lossFor(const TableTask& table);

/// What a recipe needs to know of a model that is to be fine-tuned.
struct PretrainedBody {
  explicit PretrainedBody(const std::filesystem::path& from);

  bool takesText = false;  ///< Otherwise it takes images.
  std::string features;    ///< A new head reads this layer.
  bool isSequence = false;
  int64_t weights = 0;  ///< This leaves out the first layer, which for text is only looked up.
};

Recipe recipeForPretrained(const PretrainedBody& body, const TableTask& task, HeldOutSets heldOut);

Recipe recipeForRows(const TableTask& table, HeldOutSets heldOut);

/// Returns the rows that a forecast of these series should see.
int64_t windowLengthFor(const data::SeriesFindings& series, int64_t horizon);
Recipe recipeForForecast(const TableTask& table, const data::SeriesFindings& series, const data::Window& window,
                         HeldOutSets heldOut);

/// Returns the layers of a small residual network that ends in a row of features, for images whose shorter side has so
/// many pixels. Their names start with `prefix`.
std::string residualLayers(const std::string& prefix, const std::string& input, int64_t side);

}  // namespace dl4cpp::run
