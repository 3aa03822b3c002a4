#pragma once

#include "dl4cpp/nn/layers/window.h"

namespace dl4cpp::nn {

enum class PoolingType : uint8_t {
  Max,
  Avg,
  Sum,
  PNorm,  ///< sum(|x|^p)^(1/p)
};
std::vector<std::string> enumNames(PoolingType);

namespace detail {

class PoolLayer : public Layer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 protected:
  PoolingType type_ = PoolingType::Max;
  Window window_{.kernel = {2}, .stride = {}};
  bool countPadding_ = false;
  double pnorm_ = 2;

 private:
  nd::Tensor pool(const nd::Tensor& x, const nd::Sliding& sliding) const;
  nd::Tensor poolRealSteps(const nd::Tensor& x, const nd::Tensor& mask, const nd::Sliding& sliding) const;
};

}  // namespace detail

/// Reduces each window of each channel to one value. The kernel is 2 by default, and the stride is the kernel.
template <PoolingType Type, size_t Rank>
class Pool : public detail::WindowLayerOf<Pool<Type, Rank>, detail::PoolLayer, Rank> {
 public:
  Pool() { this->type_ = Type; }

  /// Divides by all the cells of the kernel, not only by those inside the input.
  Pool& countPadding(bool value)
    requires(Type == PoolingType::Avg)
  {
    return this->set(this->countPadding_, value);
  }
  Pool& pnorm(double p)
    requires(Type == PoolingType::PNorm)
  {
    return this->set(this->pnorm_, p);
  }
};
using MaxPool1D = Pool<PoolingType::Max, 1>;
using MaxPool2D = Pool<PoolingType::Max, 2>;
using MaxPool3D = Pool<PoolingType::Max, 3>;
using AvgPool1D = Pool<PoolingType::Avg, 1>;
using AvgPool2D = Pool<PoolingType::Avg, 2>;
using AvgPool3D = Pool<PoolingType::Avg, 3>;
using SumPool1D = Pool<PoolingType::Sum, 1>;
using SumPool2D = Pool<PoolingType::Sum, 2>;
using SumPool3D = Pool<PoolingType::Sum, 3>;
using PNormPool1D = Pool<PoolingType::PNorm, 1>;
using PNormPool2D = Pool<PoolingType::PNorm, 2>;
using PNormPool3D = Pool<PoolingType::PNorm, 3>;

/// Reduces each channel of a sequence, an image or a volume to one value. Masked steps are left out, and a sequence
/// with no real step gives zeros.
class GlobalPooling : public LayerOf<GlobalPooling> {
 public:
  GlobalPooling() = default;
  explicit GlobalPooling(PoolingType type) : type_(type) {}

  GlobalPooling& poolingType(PoolingType type) { return set(type_, type); }
  GlobalPooling& pnorm(double p) { return set(pnorm_, p); }
  /// With false, the pooled axes stay with size 1.
  GlobalPooling& collapseDimensions(bool value) { return set(collapseDimensions_, value); }
  /// Pools only these axes of an image or a volume. The first after the channels is 2.
  GlobalPooling& axes(nd::Axes value) { return set(axes_, std::move(value)); }

  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 private:
  nd::Axes axes_;
  PoolingType type_ = PoolingType::Max;
  double pnorm_ = 2;
  bool collapseDimensions_ = true;
};

}  // namespace dl4cpp::nn
