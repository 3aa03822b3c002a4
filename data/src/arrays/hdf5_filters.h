#pragma once

#include <cstdint>

#include "io/place.h"

namespace dl4cpp::data {

/// Makes sure that HDF5 can undo the filters in a dataset's creation property list, or throws and names one that it
/// cannot. It is taught h5py's LZF if it lacks that.
void requireFilters(int64_t creation, const DataPlace& from);

}  // namespace dl4cpp::data
