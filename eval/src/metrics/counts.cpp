#include <cmath>

#include "dl4cpp/eval/classification.h"
#include "metrics/arithmetic.h"

namespace dl4cpp::eval {

Counts& Counts::operator+=(const Counts& other) {
  truePositives += other.truePositives;
  falsePositives += other.falsePositives;
  falseNegatives += other.falseNegatives;
  trueNegatives += other.trueNegatives;
  return *this;
}

double Counts::accuracy() const {
  return share(truePositives + trueNegatives, support() + falsePositives + trueNegatives);
}

double Counts::precision() const { return share(truePositives, truePositives + falsePositives); }

double Counts::recall() const { return share(truePositives, support()); }

double Counts::f1() const { return share(2 * truePositives, truePositives + falsePositives + support()); }

double Counts::falsePositiveRate() const { return share(falsePositives, falsePositives + trueNegatives); }

double Counts::falseNegativeRate() const { return share(falseNegatives, support()); }

double Counts::matthewsCorrelation() const {
  const double tp = truePositives;
  const double fp = falsePositives;
  const double fn = falseNegatives;
  const double tn = trueNegatives;
  return share(tp * tn - fp * fn, std::sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)));
}

}  // namespace dl4cpp::eval
