#include <cmath>

#include "dl4cpp/nd/internal/scan.h"
#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/loss.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

/// This stands for ln 0, whose gradient would be NaN.
constexpr double kImpossible = -1e30;

/// Moves the states [B, S] to the right.
Tensor shiftedStates(const Tensor& x, int64_t places, double fill) {
  return nd::pad(x, {0, places}, {0, 0}, nd::PadMode::Constant, fill).slice(1, 0, x.dim(1));
}

/// The forward algorithm of Graves and others (2006). A path's states are blank, label 1, blank, ..., label T, blank.
class CtcLoss final : public LossFunction {
 public:
  Tensor terms(const Tensor& y, const Prediction& p) const override { return score(y, p.preOutput, p.activation, {}); }

  Tensor score(const Tensor& labels, const Tensor& z, const Activation& activation, const Tensor& mask) const override {
    if (z.rank() != 3 || !activation.isSoftmax() || (mask.defined() && mask.dim(1) > 1)) {
      throw InputError("the ctc loss needs a softmax at each step of a sequence, and masks only of whole steps.");
    }
    const int64_t examples = z.dim(0);
    const int64_t steps = z.dim(2);
    const int64_t count = 2 * steps + 1;
    const Tensor given = nd::toIndices(labels.select(1, 0), z.dim(1), "the labels of ctc");
    const Tensor packed = nd::gatherElements(given, nd::argSort(nd::equal(given, 0).castTo(given.dtype()), 1), 1);
    const Tensor states =
        nd::pad(nd::stack({nd::zerosLike(packed), packed}, 2).reshape({examples, -1}), {0, 0}, {0, 1});
    // A blank may be skipped only between two labels that differ.
    const Tensor skips = nd::logicalAnd(nd::notEqual(states, 0), nd::notEqual(states, shiftedStates(states, 2, 0)));

    const Tensor shown =
        mask.defined() ? mask.broadcastTo({examples, 1, steps}) : nd::ones({examples, 1, steps}, z.dtype());
    const Tensor emitted = nd::gatherElements(nd::logSoftmax(nd::where(shown, z, 0), 1),
                                              states.expandDims(2).broadcastTo({examples, count, steps}), 1);
    const auto step = [&](const nd::Tensors& carry, const nd::Tensors& now) -> nd::ScanResult {
      const Tensor& alpha = carry[0];
      const Tensor ways = nd::stack({alpha, shiftedStates(alpha, 1, kImpossible),
                                     nd::where(skips, shiftedStates(alpha, 2, kImpossible), kImpossible)});
      return {{nd::where(now[1], nd::logSumExp(ways, {0}) + now[0], alpha)}};
    };
    const Tensor numbers = nd::arange(0, static_cast<double>(count), 1, nd::DataType::Int64);
    const Tensor start = nd::where(nd::equal(numbers, 0), nd::zeros({examples, count}, z.dtype()), kImpossible);
    const Tensor last = nd::scan(step, {start}, {emitted.moveAxis(2, 0), shown.moveAxis(2, 0)}).carry[0];

    const Tensor end = 2 * nd::sum(nd::notEqual(given, 0).castTo(given.dtype()), {1}, true);
    const Tensor ends = nd::logicalOr(nd::equal(numbers, end), nd::equal(numbers, end - 1));
    const Tensor losses = -nd::logSumExp(nd::where(ends, last, kImpossible), {1});
    // An example that is wholly hidden has no loss, and one with too few steps for its labels has no path.
    return nd::where(nd::any(shown, {1, 2}), nd::where(losses < -kImpossible / 2, losses, HUGE_VAL), 0);
  }

  Activation impliedActivation() const override { return Activation::Softmax; }
  int64_t labelSize(int64_t /*nOut*/) const override { return 1; }
  data::LabelForm labelForm(const std::optional<Activation>& /*activation*/) const override {
    return data::LabelForm::RawValues;
  }
  int64_t unitsFor(int64_t /*labelSize*/) const override {
    throw InputError("give n_out: the number of classes, and one for the blank.");
  }

  /// Takes the likeliest unit of each step, and leaves out repeats and blanks.
  Tensor expectedLabels(const Tensor& output) const override {
    const Tensor best = nd::argMax(output, {1});
    const Tensor kept = nd::where(nd::equal(best, shiftedStates(best, 1, 0)), 0, best);
    const Tensor packed = nd::gatherElements(kept, nd::argSort(nd::equal(kept, 0).castTo(kept.dtype()), 1), 1);
    return packed.expandDims(1).castTo(output.dtype());
  }
};

const bool kHasCtcLoss = LossFunction::registry().add<CtcLoss>(
    "ctc", "Minus the log of the probability of all alignments of the labels to the steps.");

}  // namespace

Loss Loss::ctc() { return CtcLoss(); }

}  // namespace dl4cpp::nn
