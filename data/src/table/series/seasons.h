#pragma once

#include <cstdint>
#include <vector>

// Each series is its values in the order of time.
namespace dl4cpp::data {

/// Returns whether the series are positive and their swings grow with their level, so that logarithms even them out.
/// `span` is a number of steps that covers a season.
bool isMultiplicative(const std::vector<std::vector<double>>& series, int64_t span);

/// Returns after how many steps the series repeat, or 1. The calendar's `cycles` need less evidence than other lengths.
int64_t findSeason(const std::vector<std::vector<double>>& series, const std::vector<int64_t>& cycles);

}  // namespace dl4cpp::data
