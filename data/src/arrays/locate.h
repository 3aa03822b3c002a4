#pragma once

#include "arrays/array_file.h"
#include "pipeline/schema.h"

namespace dl4cpp::data {

using StoredParts = ArraySource::Parts<StoredArray>;

/// The arrays that a source names. Those it leaves out are looked for: labels beside a features file by name, and in an
/// archive under the training names or the usual ones.
StoredParts locateArrays(const ArraySource& source, Opening& opening);

}  // namespace dl4cpp::data
