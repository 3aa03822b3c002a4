#include "model/by_length.h"

#include <algorithm>
#include <numeric>

#include "dl4cpp/nd/ops.h"

namespace dl4cpp::run {
namespace {

// Each shape is compiled for, so there are few.
constexpr size_t kPartSize = 16;
constexpr int64_t kLengthUnit = 4;

struct Parts {
  explicit Parts(const data::MultiDataSet& batch) : order(batch.numExamples()) {
    std::iota(order.begin(), order.end(), 0);
    const nd::Tensor mask = batch.featuresMask(0);
    if (!mask.defined()) {
      sets = {batch};
      return;
    }
    const std::vector<int64_t> lengths = nd::sum(mask.castTo(nd::DataType::Int64), {1}).toVector<int64_t>();
    std::ranges::stable_sort(order, {}, [&](int64_t example) { return lengths[example]; });
    for (size_t first = 0; first < order.size(); first += kPartSize) {
      const auto own = std::span(order).subspan(first, std::min(kPartSize, order.size() - first));
      const int64_t length = std::min(
          (std::max<int64_t>(lengths[own.back()], 1) + kLengthUnit - 1) / kLengthUnit * kLengthUnit, mask.dim(1));
      data::MultiDataSet& set = sets.emplace_back(batch.get(own));
      set.features[0] = set.features[0].slice(2, 0, length).contiguous();
      set.featuresMasks[0] = set.featuresMasks[0].slice(1, 0, length).contiguous();
    }
  }

  std::vector<int64_t> order;  ///< These are the positions in the batch of the examples of all sets.
  std::vector<data::MultiDataSet> sets;
};

}  // namespace

bool gainsByLength(const data::Signature& signature) {
  return signature.inputs.size() == 1 && signature.inputs[0].subwords &&
         signature.inputs[0].layout == data::Layout::ChannelsFirst &&
         std::ranges::none_of(signature.outputs, &data::OutputSignature::sequence);
}

nd::Tensors forwardByLength(const data::MultiDataSet& batch,
                            const std::function<nd::Tensors(const data::MultiDataSet&)>& forward) {
  const Parts parts(batch);
  std::vector<nd::Tensors> results;
  for (const data::MultiDataSet& set : parts.sets) {
    results.push_back(forward(set));
    // An inner layer may have been asked for, which has a value at each step.
    if (std::ranges::any_of(results.back(), [](const nd::Tensor& output) { return output.rank() > 2; }))
      return forward(batch);
  }
  std::vector<int64_t> places(parts.order.size());
  for (size_t i = 0; i < places.size(); ++i) places[parts.order[i]] = static_cast<int64_t>(i);
  nd::Tensors outputs;
  for (size_t output = 0; output < results[0].size(); ++output) {
    nd::Tensors own;
    for (const nd::Tensors& result : results) own.push_back(result[output]);
    outputs.push_back(nd::gather(nd::concat(own, 0), nd::array(places)));
  }
  return outputs;
}

data::MultiDataSet ByLength::next() {
  if (parts_.empty()) parts_ = Parts(source_->next()).sets;
  data::MultiDataSet part = std::move(parts_.back());
  parts_.pop_back();
  return part;
}

void ByLength::reset() {
  parts_.clear();
  source_->reset();
}

}  // namespace dl4cpp::run
