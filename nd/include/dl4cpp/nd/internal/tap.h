#pragma once

#include <functional>

#include "dl4cpp/nd/tensor.h"

// Values that leave a `Function` while it is still running, as gradients do to be sent to other machines.
namespace dl4cpp::nd {

/// Hands `x` to the calling thread's `TapScope`, if it has one, as soon as `x` has been computed. Gives `channel` as a
/// scalar, which the function must return for the tap to take place.
Tensor tap(const Tensor& x, int64_t channel);

/// Receives this thread's taps until the scope ends.
class TapScope {
 public:
  /// `values` lasts only as long as the call.
  using Receiver = std::function<void(int64_t channel, const Tensor& values)>;

  explicit TapScope(Receiver receiver);
  ~TapScope();
  TapScope(const TapScope&) = delete;
  TapScope& operator=(const TapScope&) = delete;

 private:
  Receiver receiver_;
  const Receiver* outer_;
};

}  // namespace dl4cpp::nd
