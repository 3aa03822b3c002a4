#pragma once

#include <string>
#include <utility>

namespace dl4cpp::interop::keras {

/// This is the release of Keras that wrote a file, whose rules the model follows.
class Version {
 public:
  /// Throws for a release before Keras 2.
  explicit Version(const std::string& text);

  bool isKeras3() const { return atLeast(3, 0); }
  bool atLeast(int first, int second) const { return numbers_ >= std::pair(first, second); }
  /// Tells whether it is Keras 2.3 or older, as opposed to the `tf.keras` of that time and to all that followed.
  bool isStandalone() const { return !atLeast(2, 4) && !inTensorFlow_; }

 private:
  std::pair<int, int> numbers_;
  bool inTensorFlow_;
};

}  // namespace dl4cpp::interop::keras
