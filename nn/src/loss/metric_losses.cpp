#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/loss.h"

// These losses teach distances and embeddings.
namespace dl4cpp::nn {
namespace {

using nd::Tensor;

class ContrastiveLoss final : public LossFunction {
 public:
  explicit ContrastiveLoss(double margin = 1) : margin_(margin) {}

  Tensor terms(const Tensor& y, const Prediction& p) const override {
    return (y * nd::square(p.output) + (1 - y) * nd::square(nd::relu(margin_ - p.output))) * 0.5;
  }

  void fields(Fields& f) override { f("margin", margin_, "Pairs that differ are pushed this far apart.").above(0); }

 private:
  double margin_;
};

/// A loss that compares each example's embedding with the others of its batch.
class PairwiseLoss : public LossFunction {
 public:
  Tensor terms(const Tensor& y, const Prediction& p) const final { return score(y, p.preOutput, p.activation, {}); }

  Tensor score(const Tensor& labels, const Tensor& z, const Activation& activation, const Tensor& mask) const final {
    if (z.rank() != 2 || (mask.defined() && mask.dim(1) > 1)) {
      throw InputError("this loss takes one embedding for each example, and masks only of whole examples.");
    }
    const Tensor shown = mask.defined() ? nd::notEqual(mask, 0) : nd::ones({z.dim(0), 1}, nd::DataType::Bool);
    const Tensor others = nd::logicalAnd(nd::logicalAnd(shown, shown.transpose()), nd::equal(nd::eye(z.dim(0)), 0));
    const Tensor alike = nd::equal(labels, labels.transpose());
    const Tensor losses = ofAnchors(activation(nd::where(shown, z, 1)), nd::logicalAnd(others, alike),
                                    nd::logicalAnd(others, nd::logicalNot(alike)));
    return mask.defined() ? losses * mask.select(1, 0) : losses;
  }

  int64_t labelSize(int64_t /*nOut*/) const final { return 1; }
  int64_t unitsFor(int64_t /*labelSize*/) const final { throw InputError("give n_out, the size of an embedding."); }
  bool embeds() const final { return true; }
  data::LabelForm labelForm(const std::optional<Activation>& /*activation*/) const final {
    return data::LabelForm::ClassNumber;
  }

 private:
  /// Takes embeddings [B, n], and [B, B] that say which examples are each one's positives and negatives.
  virtual Tensor ofAnchors(const Tensor& embeddings, const Tensor& positives, const Tensor& negatives) const = 0;
};

constexpr double kFar = 1e30;

class TripletLoss final : public PairwiseLoss {
 public:
  explicit TripletLoss(double margin = 1) : margin_(margin) {}

  void fields(Fields& f) override {
    f("margin", margin_, "How much farther a negative should be than a positive.").atLeast(0);
  }

 private:
  Tensor ofAnchors(const Tensor& x, const Tensor& positives, const Tensor& negatives) const override {
    constexpr double kMinSquare = 1e-12;  // The root has no gradient at 0.
    const Tensor squares = nd::sum(nd::square(x), {1}, true);
    const Tensor distances =
        nd::sqrt(nd::maximum(squares + squares.transpose() - 2 * nd::matmul(x, x.transpose()), kMinSquare));
    const Tensor farthest = nd::max(nd::where(positives, distances, -kFar), {1});
    return nd::relu(farthest - nd::min(nd::where(negatives, distances, kFar), {1}) + margin_);
  }

  double margin_;
};

class InfoNceLoss final : public PairwiseLoss {
 public:
  explicit InfoNceLoss(double temperature = 0.1) : temperature_(temperature) {}

  void fields(Fields& f) override { f("temperature", temperature_, "The cosines are divided by this.").above(0); }

 private:
  Tensor ofAnchors(const Tensor& x, const Tensor& positives, const Tensor& negatives) const override {
    constexpr double kMinSquare = 1e-24;
    const Tensor unit = x * nd::rsqrt(nd::maximum(nd::sum(nd::square(x), {1}, true), kMinSquare));
    const Tensor logits = nd::matmul(unit, unit.transpose()) / temperature_;
    const Tensor logShares = nd::logSoftmax(nd::where(nd::logicalOr(positives, negatives), logits, -kFar), 1);
    return -nd::sum(nd::where(positives, logShares, 0), {1}) /
           nd::maximum(nd::sum(positives.castTo(x.dtype()), {1}), 1);
  }

  double temperature_;
};

const bool kHasMetricLosses =
    LossFunction::registry().add<ContrastiveLoss>(
        "contrastive", "(y p^2 + (1 - y) max(0, margin - p)^2) / 2, where p is a distance.") &&
    LossFunction::registry().add<TripletLoss>(
        "triplet", "max(0, margin + the distance to the batch's farthest positive - that to its nearest negative).") &&
    LossFunction::registry().add<InfoNceLoss>(
        "info_nce", "Cross-entropy of finding an example's positives in its batch, by their cosines.");

}  // namespace

Loss Loss::contrastive(double margin) { return ContrastiveLoss(margin); }
Loss Loss::triplet(double margin) { return TripletLoss(margin); }
Loss Loss::infoNce(double temperature) { return InfoNceLoss(temperature); }

}  // namespace dl4cpp::nn
