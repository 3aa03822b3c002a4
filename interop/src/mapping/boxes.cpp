#include <algorithm>
#include <cmath>
#include <queue>

#include "mapping/shared_ops.h"

namespace dl4cpp::interop::mapping {
namespace {

constexpr int64_t kBytesPerBox = 256;

/// Returns the intersection over the union. A box is two opposite corners.
float overlap(const float* a, const float* b) {
  float shared = 1;
  float areaOfA = 1;
  float areaOfB = 1;
  for (const int axis : {0, 1}) {
    const auto [lowA, highA] = std::minmax(a[axis], a[axis + 2]);
    const auto [lowB, highB] = std::minmax(b[axis], b[axis + 2]);
    shared *= std::max(std::min(highA, highB) - std::max(lowA, lowB), 0.0F);
    areaOfA *= highA - lowA;
    areaOfB *= highB - lowB;
  }
  return areaOfA <= 0 || areaOfB <= 0 ? 0 : shared / (areaOfA + areaOfB - shared);
}

struct Candidate {
  float score;
  int32_t index;
  size_t compared = 0;  ///< It has been compared with this many of the chosen boxes.

  bool operator<(const Candidate& other) const {
    return score == other.score ? index > other.index : score < other.score;
  }
};

}  // namespace

ChosenBoxes nonMaxSuppression(const Tensor& corners, const Tensor& confidences, const Suppression& rule) {
  const auto [maxCount, maxOverlap, minScore, sigma] = rule;
  checkedForMemory(std::max(corners.size() / 4, confidences.size()), kBytesPerBox, "boxes");
  requireShape("the boxes", corners, {confidences.size(), 4});
  require(maxCount >= 0, "cannot choose ", maxCount, " boxes");
  const std::vector<float> boxes = corners.eval().contiguous().toVector<float>();
  const std::vector<float> scores = confidences.eval().contiguous().toVector<float>();
  std::priority_queue<Candidate> queue;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] > minScore) queue.push({scores[i], static_cast<int32_t>(i)});
  }
  std::vector<int32_t> chosen;
  std::vector<float> chosenScores;
  while (std::ssize(chosen) < maxCount && !queue.empty()) {
    Candidate next = queue.top();
    queue.pop();
    const float before = next.score;
    bool isDropped = false;
    for (; next.compared < chosen.size() && !isDropped; ++next.compared) {
      const float share = overlap(&boxes[4L * next.index], &boxes[4L * chosen[next.compared]]);
      if (sigma > 0) next.score *= static_cast<float>(std::exp(-0.5 * share * share / sigma));
      isDropped = (sigma <= 0 && share > maxOverlap) || !(next.score > minScore);
    }
    if (isDropped) continue;
    if (next.score != before) {
      queue.push(next);
      continue;
    }
    chosen.push_back(next.index);
    chosenScores.push_back(next.score);
  }
  return {std::move(chosen), std::move(chosenScores)};
}

}  // namespace dl4cpp::interop::mapping
