#pragma once

#include <vector>

namespace dl4cpp::nd {

template <class T>
std::vector<T> joined(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace dl4cpp::nd
