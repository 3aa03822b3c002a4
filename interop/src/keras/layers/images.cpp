#include <algorithm>

#include "dl4cpp/nn/layers/convolution.h"
#include "dl4cpp/nn/layers/masked.h"
#include "dl4cpp/nn/layers/pooling.h"
#include "dl4cpp/nn/layers/resizing.h"
#include "keras/activations.h"
#include "keras/layers/windows.h"
#include "keras/table.h"

// These map convolution, pooling and resizing, over one to three axes.
namespace dl4cpp::interop::keras {
namespace {

constexpr int64_t kLargestSize = 1'000'000;

Value imageInput(LayerCall& call, int64_t rank) { return call.arranged(call.input(rank + 2), call.channelAxis()); }
Value imageInput(LayerCall& call) { return imageInput(call, spatialRank(call)); }

nd::Axes asStored(int64_t rank) {
  nd::Axes order(rank + 2);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// Reads a size for each of `rank` axes, small enough for arithmetic.
nd::Shape sizesOf(const Config& config, const char* key, int64_t rank, int64_t otherwise) {
  nd::Shape sizes = config.find(key) != nullptr ? config.integers(key) : nd::Shape{otherwise};
  if (sizes.size() == 1) sizes.resize(rank, sizes[0]);
  if (std::ssize(sizes) != rank || std::ranges::min(sizes) < 0 || std::ranges::max(sizes) > kLargestSize) {
    throw InputError(str(key, " is ", sizes, ", but must be ", rank, " sizes of at most ", kLargestSize, '.'));
  }
  return sizes;
}

Values convolution(LayerCall& call) {
  const Config& config = call.config();
  const Value x = imageInput(call);
  call.takeParameter("W", "kernel", channelsFirst(x.rank() - 2));
  const auto make = [&](auto layer) {
    layer.nOut(config.integer("filters")).groups(config.integer("groups", 1)).hasBias(call.takeBias());
    return withWindow(layer, config);
  };
  return {addActivated(call, ofRank<nn::Conv>(x.rank() - 2, make), x)};
}

/// This says what is cut from either end of each axis of a transposed convolution's whole output, and what is then
/// added.
struct Trim {
  nd::Shape padding;
  nd::Shape extra;
};

Trim trimOf(const Config& config, int64_t rank) {
  const nd::Shape kernel = sizesOf(config, "kernel_size", rank, 1);
  const nd::Shape stride = sizesOf(config, "strides", rank, 1);
  const nd::Shape dilation = sizesOf(config, "dilation_rate", rank, 1);
  const nd::Shape given = sizesOf(config, "output_padding", rank, 0);
  const bool same = modeOf(config) == nn::ConvolutionMode::Same;
  Trim trim;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t span = (kernel[i] - 1) * dilation[i] + 1;
    // This is the length of the output for an input of length 1.
    int64_t length = same ? stride[i] : std::max(span, stride[i]);
    if (config.find("output_padding") != nullptr) length = (same ? span % 2 : span) + given[i];
    const int64_t before = same ? std::max<int64_t>(span - length, 0) / 2 : 0;
    const int64_t after = span - length - before;
    trim.padding.insert(trim.padding.end(), {before, std::max<int64_t>(after, 0)});
    trim.extra.push_back(std::max<int64_t>(-after, 0));
  }
  return trim;
}

Values transposedConvolution(LayerCall& call) {
  const Config& config = call.config();
  const Value x = imageInput(call);
  const int64_t rank = x.rank() - 2;
  call.takeParameter("W", "kernel", rank == 3 ? asStored(rank) : channelsFirst(rank));
  const Trim trim = trimOf(config, rank);
  const auto make = [&](auto layer) {
    layer.nOut(config.integer("filters")).hasBias(call.takeBias()).padding(trim.padding).outputPadding(trim.extra);
    return withWindow(layer, config).convolutionMode(nn::ConvolutionMode::Truncate);
  };
  return {addActivated(call, ofRank<nn::Deconv>(rank, make), x)};
}

Values depthwiseConvolution(LayerCall& call) {
  const Value x = imageInput(call);
  call.takeParameter("W", "depthwise", asStored(x.rank() - 2));
  const auto make = [&](auto layer) {
    layer.depthMultiplier(call.config().integer("depth_multiplier", 1)).hasBias(call.takeBias());
    return withWindow(layer, call.config());
  };
  return {addActivated(call, ofRank<nn::DepthwiseConv, 2>(x.rank() - 2, make), x)};
}

Values separableConvolution(LayerCall& call) {
  const Config& config = call.config();
  const Value x = imageInput(call);
  call.takeParameter("W", "depthwise", channelsFirst(x.rank() - 2));
  call.takeParameter("pW", "pointwise", channelsFirst(x.rank() - 2));
  const auto make = [&](auto layer) {
    layer.nOut(config.integer("filters")).depthMultiplier(config.integer("depth_multiplier", 1));
    return withWindow(layer.hasBias(call.takeBias()), config);
  };
  return {addActivated(call, ofRank<nn::SeparableConv, 2>(x.rank() - 2, make), x)};
}

Values locallyConnected(LayerCall& call) {
  const Config& config = call.config();
  if (config.integer("implementation", 1) != 1 || call.channelAxis() == 1) {
    throw UnsupportedError("only implementation=1 with channels_last is supported.");
  }
  const Value x = imageInput(call);
  // Keras flattens a patch as (cell, channel), and dl4cpp as (channel, cell).
  const nd::Tensor kernel = call.nextArray(3);
  call.setParameter(
      "W", kernel.reshape({kernel.dim(0), -1, x.shape.back(), kernel.dim(2)}).transpose(1, 2).reshape(kernel.shape()));
  call.regularize("W", "kernel", {});
  const bool hasBias = config.flag("use_bias", true);
  if (hasBias) call.setParameter("b", call.nextArray(x.rank() - 1).moveAxis(-1, 0));
  call.regularize("b", "bias", {.order = x.rank() == 3 ? nd::Axes{1, 0} : nd::Axes{2, 0, 1}});
  const auto make = [&](auto layer) {
    return withWindow(layer.nOut(config.integer("filters")).hasBias(hasBias).biasPerPosition(true), config);
  };
  return {addActivated(call, ofRank<nn::LocallyConnected, 2>(x.rank() - 2, make), x)};
}

template <size_t kRank>
using MaxPool = nn::Pool<nn::PoolingType::Max, kRank>;
template <size_t kRank>
using AveragePool = nn::Pool<nn::PoolingType::Avg, kRank>;

template <template <size_t> class Pool>
Values pooling(LayerCall& call) {
  const Value x = imageInput(call);
  const auto make = [&](auto layer) { return withWindow(layer, call.config(), "pool_size"); };
  return {call.add("", ofRank<Pool>(x.rank() - 2, make), {x})};
}

template <nn::PoolingType kType>
Values globalPooling(LayerCall& call) {
  const Value x = imageInput(call);
  const bool keeps = call.config().flag("keepdims");
  const nn::GlobalPooling layer = nn::GlobalPooling(kType).collapseDimensions(!keeps);
  const int64_t channelAxis = keeps ? x.channelAxis : 1;
  const auto mask = kType == nn::PoolingType::Avg && x.rank() == 3 ? call.receivedMask() : nullptr;
  return {mask ? call.add("", nn::Masked(layer), {x, *mask}, channelAxis) : call.add("", layer, {x}, channelAxis)};
}

nn::Interpolation interpolationOf(const Config& config, const char* otherwise) {
  return config.text("interpolation", otherwise) == "nearest" ? nn::Interpolation::Nearest
                                                              : nn::Interpolation::Bilinear;
}

Values upsampling(LayerCall& call) {
  const Value x = imageInput(call);
  const auto make = [&]<size_t kRank>(nn::Upsampling<kRank> layer) {
    if constexpr (kRank == 2) layer.interpolation(interpolationOf(call.config(), "nearest"));
    return layer.size(call.config().integers("size"));
  };
  return {call.add("", ofRank<nn::Upsampling>(x.rank() - 2, make), {x})};
}

template <template <size_t> class Border>
Values border(LayerCall& call) {
  const Value x = imageInput(call);
  const nd::Shape sizes = call.config().integers(call.layer().type.starts_with("Cropping") ? "cropping" : "padding");
  const auto make = [&]<size_t kRank>(Border<kRank>) { return Border<kRank>(sizes); };
  return {call.add("", ofRank<Border>(x.rank() - 2, make), {x})};
}

Values resizing(LayerCall& call) {
  const Config& config = call.config();
  nn::Resize2D layer(config.integer("height"), config.integer("width"));
  return {call.add("", layer.interpolation(interpolationOf(config, "bilinear")), {imageInput(call, 2)})};
}

Values centerCrop(LayerCall& call) {
  const Value x = imageInput(call, 2);
  nd::Shape sides;
  for (const char* key : {"height", "width"}) {
    const int64_t size = x.shape[(x.isChannelsLast() ? 1 : 2) + sides.size() / 2];
    const int64_t excess = size - sizesOf(call.config(), key, 1, 0)[0];
    if (size == nn::kUnknown || excess < 0)
      throw UnsupportedError("its input must have a fixed size, no smaller than its own.");
    sides.insert(sides.end(), {excess / 2, excess - excess / 2});
  }
  return {call.add("", nn::Cropping2D(sides), {x})};
}

constexpr Masks kDropped = Masks::Dropped;

constexpr Mapper kImagesMappers[] = {
    {"Conv1D Conv2D Conv3D", "`conv1d` and so on", convolution, kDropped, kernelsAndBias<1>},
    {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", "`deconv1d` and so on", transposedConvolution, kDropped,
     kernelsAndBias<1>},
    {"DepthwiseConv1D DepthwiseConv2D", "`depthwise_conv1d`, `depthwise_conv2d`", depthwiseConvolution, kDropped,
     kernelsAndBias<1>},
    {"SeparableConv1D SeparableConv2D", "`separable_conv1d`, `separable_conv2d`", separableConvolution, kDropped,
     kernelsAndBias<2>},
    {"LocallyConnected1D LocallyConnected2D", "`locally_connected1d` and so on; channels last, implementation 1",
     locallyConnected, kDropped, kernelsAndBias<1>},
    {"MaxPooling1D MaxPooling2D MaxPooling3D", "`max_pool1d` and so on", pooling<MaxPool>},
    {"AveragePooling1D AveragePooling2D AveragePooling3D", "`avg_pool1d` and so on", pooling<AveragePool>},
    {"GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D", "`global_pool`", globalPooling<nn::PoolingType::Max>},
    {"GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D", "`global_pool`",
     globalPooling<nn::PoolingType::Avg>},
    {"UpSampling1D UpSampling2D UpSampling3D", "`upsampling1d` and so on", upsampling},
    {"ZeroPadding1D ZeroPadding2D ZeroPadding3D", "`zero_padding1d` and so on", border<nn::ZeroPadding>},
    {"Cropping1D Cropping2D Cropping3D", "`cropping1d` and so on", border<nn::Cropping>},
    {"Resizing", "`resize2d`", resizing},
    {"CenterCrop", "`cropping2d`, for an input of a fixed size", centerCrop},
};

}  // namespace

std::span<const Mapper> imageMappers() { return kImagesMappers; }

}  // namespace dl4cpp::interop::keras
