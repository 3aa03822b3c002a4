#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "dl4cpp/nd/tensor.h"

namespace dl4cpp::nn {

/// Counts the changes to a network's parameters, so that inference folds and packs its weights only after one.
/// Copies share the count.
class Revision {
 public:
  void advance() const { ++counts_->changes; }

  /// Gives nothing while a view of a parameter is held, since it may then change unseen.
  std::optional<int64_t> operator()() const {
    return counts_->views > 0 ? std::nullopt : std::optional(counts_->changes.load());
  }

  /// Gives a view of `parameter`, which counts as held until it and all views of it are gone.
  nd::Tensor liveView(const nd::Tensor& parameter) const {
    return nd::Tensor::wrap(parameter.rawData(), parameter.dtype(), parameter.shape(), parameter.strides(), 0,
                            std::make_shared<ViewOwner>(counts_, parameter));
  }

 private:
  struct Counts {
    std::atomic<int64_t> changes = 0;
    std::atomic<int64_t> views = 0;
  };

  struct ViewOwner {
    ViewOwner(std::shared_ptr<Counts> of, nd::Tensor viewed) : counts(std::move(of)), parameter(std::move(viewed)) {
      ++counts->views;
    }
    ViewOwner(const ViewOwner&) = delete;
    ViewOwner& operator=(const ViewOwner&) = delete;
    ~ViewOwner() {
      ++counts->changes;
      --counts->views;
    }

    std::shared_ptr<Counts> counts;
    nd::Tensor parameter;
  };

  std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
};

}  // namespace dl4cpp::nn
