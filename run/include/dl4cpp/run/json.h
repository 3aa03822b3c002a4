#pragma once

#include <string>

#include "dl4cpp/data/examples.h"
#include "dl4cpp/data/predictions.h"
#include "dl4cpp/data/signature.h"

// Examples and answers as JSON, for programs in other languages.
namespace dl4cpp::run {

/// Reads a list of objects, or one, whose keys name the columns. Null is a missing value.
data::Rows rowsFromJson(const Node& json);

/// Returns a text as the model takes it: whole for a model of characters, or as the one column that the model reads.
data::Examples examplesFromText(const data::Signature& signature, std::string text);

/// Returns a list with an object for each row that `PredictionWriter` writes for `count` examples from `first` on. A
/// mask is a `prediction` of class numbers, row by row.
std::string answersAsJson(const data::Predictions& predictions, int64_t first, int64_t count);

}  // namespace dl4cpp::run
