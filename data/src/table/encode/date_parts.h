#pragma once

#include "dl4cpp/data/config.h"

// Times are in seconds since 1970.
namespace dl4cpp::data {

/// Returns how many features the part gives.
int64_t widthOf(DatePart part);

/// Writes the features of a part of the calendar, `stride` apart, to memory that holds zeros.
void writeCalendarPart(DatePart part, double time, double* values, int64_t stride);

/// Returns the parts that dates over so many seconds have shown often enough to be learnt.
std::vector<DatePart> partsFor(double span, bool hasTimesOfDay);

}  // namespace dl4cpp::data
