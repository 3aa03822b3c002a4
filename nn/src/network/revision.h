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

  /// Nothing while a parameter is lent out, since it may then change unseen.
  std::optional<int64_t> operator()() const {
    return counts_->loans > 0 ? std::nullopt : std::optional(counts_->changes.load());
  }

  /// A view of `parameter`, which is on loan until that view and all views of it are gone.
  nd::Tensor lend(const nd::Tensor& parameter) const {
    return nd::Tensor::wrap(parameter.rawData(), parameter.dtype(), parameter.shape(), parameter.strides(), 0,
                            std::make_shared<Loan>(counts_, parameter));
  }

 private:
  struct Counts {
    std::atomic<int64_t> changes = 0;
    std::atomic<int64_t> loans = 0;
  };

  struct Loan {
    Loan(std::shared_ptr<Counts> of, nd::Tensor lent) : counts(std::move(of)), parameter(std::move(lent)) {
      ++counts->loans;
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() {
      ++counts->changes;
      --counts->loans;
    }

    std::shared_ptr<Counts> counts;
    nd::Tensor parameter;
  };

  std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
};

}  // namespace dl4cpp::nn
