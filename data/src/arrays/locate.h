#pragma once

#include "arrays/array_file.h"
#include "pipeline/context.h"

namespace dl4cpp::data {

using StoredParts = ArraySource::Parts<StoredArray>;

struct LocatedArrays {
  StoredParts parts;
  ArraySource::Parts<std::string> names;  ///< The arrays have these names, if they are in an archive.
};

/// Opens the arrays that a source names. Those it leaves out are looked for: labels beside a features file by name, and
/// in an archive under the training names or the usual ones, with `train` in a name changed to suit the source's role.
LocatedArrays locateArrays(const ArraySource& source, const ReadContext& context);

}  // namespace dl4cpp::data
