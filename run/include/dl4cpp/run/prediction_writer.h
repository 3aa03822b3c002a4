#pragma once

#include <iosfwd>

#include "dl4cpp/data/predictions.h"
#include "dl4cpp/data/signature.h"

namespace dl4cpp::run {

/// Writes predictions as a table, with a row for each example or for each of its steps. docs/command-line.md lists the
/// columns. A spreadsheet shows every name in the CSV as it is, and runs none as a formula.
class PredictionWriter {
 public:
  enum class Format : uint8_t { Csv, JsonLines };

  struct Options {
    Format format = Format::Csv;
    std::vector<std::string> keep;     ///< These name the predictions' `kept` cells, which come first.
    bool rowPerStep = false;           ///< A forecast gets a row for each step of its horizon.
    bool withSource = false;           ///< Rows that match those of their table one for one get a `source` too.
    std::filesystem::path root = ".";  ///< Absolute paths in the `source` column are written from here.
  };

  PredictionWriter(std::ostream& out, Options options);
  explicit PredictionWriter(std::ostream& out) : PredictionWriter(out, Options()) {}

  /// The first call also writes the header. All predictions must come from one model.
  void add(const data::Predictions& predictions) { add(predictions, 0, predictions.size()); }
  void add(const data::Predictions& predictions, int64_t first, int64_t count);

 private:
  class Row;

  void chooseColumns(const data::Predictions& predictions);
  void addOrigin(Row& row, const data::Prediction& prediction) const;
  void writeExample(const data::Predictions& predictions, int64_t example);
  void write(const Row& row);

  std::ostream& out_;
  Options options_;
  std::vector<std::string> header_;
  bool withSequence_ = false;
  bool withSource_ = false;
  bool withStep_ = false;
};

/// Writes each prediction's mask as a PNG file of its image's size, in the colours of the training masks. It lies under
/// `folder` where the image lies under `images`. Throws instead of replacing a file.
void writeMasks(const data::Predictions& predictions, const data::Signature& signature,
                const std::filesystem::path& images, const std::filesystem::path& folder);

}  // namespace dl4cpp::run
