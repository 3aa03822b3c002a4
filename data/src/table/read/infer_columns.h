#pragma once

#include "pipeline/context.h"
#include "table/inspect/table_file.h"

namespace dl4cpp::data {

/// Returns the context's signature with the columns that it lacks, as far as the file leaves no doubt about them. This
/// is for a model that was trained elsewhere.
std::shared_ptr<const CompiledSignature> withInferredColumns(const TableFile& file, const ReadContext& context);

}  // namespace dl4cpp::data
