#pragma once

#include "dl4cpp/run/model.h"

namespace dl4cpp::run {

/// Returns the model's report on all of `examples`, which `preprocessing` made. There may be no batches.
eval::Report reportOn(const Model& model, const data::Preprocessing& preprocessing, const data::Part& examples);

}  // namespace dl4cpp::run
