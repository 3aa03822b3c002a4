#pragma once

#include "dl4cpp/data/iterator.h"
#include "dl4cpp/data/signature.h"

// In a batch of texts as they come, most steps are padding, which costs a pretrained model as much as tokens do.
namespace dl4cpp::run {

/// A batch of so many texts falls into parts with little padding.
inline constexpr int64_t kTextsSorted = 512;

/// Returns whether the model reads only subwords, and has one answer for a whole text.
bool gainsByLength(const data::Signature& signature);

/// Runs `forward` on parts of a batch whose texts are about equally long, and gives its results in the batch's order.
nd::Tensors forwardByLength(const data::MultiDataSet& batch,
                            const std::function<nd::Tensors(const data::MultiDataSet&)>& forward);

/// Gives each batch of its source in such parts.
class ByLength final : public data::MultiDataSetIterator {
 public:
  explicit ByLength(std::unique_ptr<data::MultiDataSetIterator> source) : source_(std::move(source)) {}

  bool hasNext() override { return !parts_.empty() || source_->hasNext(); }
  data::MultiDataSet next() override;
  void reset() override;

 private:
  std::unique_ptr<data::MultiDataSetIterator> source_;
  std::vector<data::MultiDataSet> parts_;
};

}  // namespace dl4cpp::run
