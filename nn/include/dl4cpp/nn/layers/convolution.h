#pragma once

#include "dl4cpp/nn/layers/window.h"

// Layers that slide learnt filters over their input. window.h has the setters that they share, and docs/layers.md the
// shapes of their parameters.
namespace dl4cpp::nn {
namespace detail {

class FilterLayer : public FeedForwardLayer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 protected:
  /// Declares the parameters, and gives the channels of an output that has the extent `positions`.
  virtual int64_t declare(Setup& setup, const InputType& input, const nd::Shape& positions) = 0;
  /// Gives the output before its activation.
  virtual nd::Tensor filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const = 0;

  Window window_;
};

class ConvLayer : public FilterLayer {
 public:
  void fields(Fields& f) override;

 protected:
  int64_t declare(Setup& setup, const InputType& input, const nd::Shape& positions) override;
  nd::Tensor filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const override;

  int64_t groups_ = 1;
};

class DepthwiseConvLayer : public FilterLayer {
 public:
  void fields(Fields& f) override;

 protected:
  int64_t declare(Setup& setup, const InputType& input, const nd::Shape& positions) override;
  nd::Tensor filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const override;

  int64_t depthMultiplier_ = 1;
};

class SeparableConvLayer : public DepthwiseConvLayer {
 protected:
  int64_t declare(Setup& setup, const InputType& input, const nd::Shape& positions) override;
  nd::Tensor filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const override;
};

class LocallyConnectedLayer : public FilterLayer {
 public:
  void fields(Fields& f) override;
  nd::Tensor forward(Pass& pass) const override;

 protected:
  int64_t declare(Setup& setup, const InputType& input, const nd::Shape& positions) override;
  nd::Tensor filter(Pass& pass, const nd::Tensor& x, const nd::Sliding& sliding) const override;

  bool biasPerPosition_ = false;
  bool transposedPositions_ = false;

 private:
  nd::Shape inputExtent_;
};

class DeconvLayer : public FeedForwardLayer {
 public:
  void fields(Fields& f) override;
  InputType setUp(Setup& setup) override;
  nd::Tensor forward(Pass& pass) const override;

 protected:
  Window window_;
  nd::Shape outputPadding_{0};
  int64_t groups_ = 1;
};

}  // namespace detail

/// Cross-correlates its input with `nOut` filters.
template <size_t Rank>
class Conv : public detail::WindowLayerOf<Conv<Rank>, detail::ConvLayer, Rank> {
 public:
  /// Splits the channels into groups, each of which has its own share of the filters.
  Conv& groups(int64_t count) { return this->set(this->groups_, count); }
};
using Conv1D = Conv<1>;
using Conv2D = Conv<2>;
using Conv3D = Conv<3>;

/// A transposed convolution, which enlarges its input by the stride.
template <size_t Rank>
class Deconv : public detail::WindowLayerOf<Deconv<Rank>, detail::DeconvLayer, Rank> {
 public:
  Deconv& groups(int64_t count) { return this->set(this->groups_, count); }
  /// Lengthens the output at the end of each axis.
  Deconv& outputPadding(nd::Shape sizes) { return this->set(this->outputPadding_, std::move(sizes)); }
  Deconv& outputPadding(std::integral auto... sizes) { return outputPadding({static_cast<int64_t>(sizes)...}); }
};
using Deconv1D = Deconv<1>;
using Deconv2D = Deconv<2>;
using Deconv3D = Deconv<3>;

/// Filters each channel by itself. Filter m of channel c gives channel c * depthMultiplier + m, so it needs no `nOut`.
template <size_t Rank>
class DepthwiseConv : public detail::WindowLayerOf<DepthwiseConv<Rank>, detail::DepthwiseConvLayer, Rank> {
 public:
  DepthwiseConv& depthMultiplier(int64_t count) { return this->set(this->depthMultiplier_, count); }
};
using DepthwiseConv1D = DepthwiseConv<1>;
using DepthwiseConv2D = DepthwiseConv<2>;

/// A depthwise convolution, then a pointwise one to `nOut` channels.
template <size_t Rank>
class SeparableConv : public detail::WindowLayerOf<SeparableConv<Rank>, detail::SeparableConvLayer, Rank> {
 public:
  SeparableConv& depthMultiplier(int64_t count) { return this->set(this->depthMultiplier_, count); }
};
using SeparableConv1D = SeparableConv<1>;
using SeparableConv2D = SeparableConv<2>;

/// A convolution with filters of its own at each position, which ties it to one size of input.
template <size_t Rank>
class LocallyConnected : public detail::WindowLayerOf<LocallyConnected<Rank>, detail::LocallyConnectedLayer, Rank> {
 public:
  /// Makes the bias [nOut, positions...], as in Keras. In DL4J all positions share one.
  LocallyConnected& biasPerPosition(bool value) { return this->set(this->biasPerPosition_, value); }
  /// Counts windows down the columns but stores their results along the rows, as DL4J has since 1.0.0-M1.
  LocallyConnected& transposedPositions(bool value)
    requires(Rank == 2)
  {
    return this->set(this->transposedPositions_, value);
  }
};
using LocallyConnected1D = LocallyConnected<1>;
using LocallyConnected2D = LocallyConnected<2>;

}  // namespace dl4cpp::nn
