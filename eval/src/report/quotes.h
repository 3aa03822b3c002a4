#pragma once

#include <map>

#include "dl4cpp/data/preprocessing.h"
#include "page/sections.h"

// What a report shows of the examples behind its worst mistakes. A column that the model ignores never appears.
namespace dl4cpp::eval {

/// Returns whether the signature lists the columns that the model reads.
bool namesColumns(const data::Signature& signature);

/// Returns text such as `island: Dream, mass: 3800` for one example of a batch with channels first. Of a sequence it
/// describes `step`, or the last step if that is -1.
std::string describeRow(const data::Preprocessing& preprocessing, const data::MultiDataSet& batch, int64_t example,
                        int64_t step);

/// Returns the source lines of the mistakes, for data whose lines the model read whole. Each file is read once.
Quotes sourceLines(const std::vector<ShownMistake>& shown, const data::Signature& signature);

}  // namespace dl4cpp::eval
