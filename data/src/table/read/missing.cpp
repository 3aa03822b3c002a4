#include "table/read/missing.h"

#include <cmath>

#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::data {
namespace {

/// An empty column is taken for a fault of the file if the training rows would give one less often than this.
constexpr double kUnlikely = 1e-3;

}  // namespace

MissingPolicy::MissingPolicy(const ReadContext& context)
    : context_(context), policy_(context.signature().missing.value_or(Missing::Error)) {}

bool MissingPolicy::keepsRowWithout(size_t slot, const std::function<DataPlace()>& place) {
  const Slots& slots = context_.slots();
  const Signature& signature = context_.signature();
  const bool isLabel = slot >= slots.firstLabel;
  if (isLabel && signature.sequence && !signature.window) return true;  // The step is masked.
  if (policy_ == Missing::Error) {
    const bool training = context_.purpose == Purpose::Train || context_.purpose == Purpose::HeldOut;
    throw place().error("the value is missing. Fill it in, or ", training ? "set" : "train with",
                        isLabel ? " missing: drop." : " missing: drop, mean, median or zero.");
  }
  // A prediction answers for every row, but a forecast can do without the windows that hold this one.
  if (isLabel || (policy_ == Missing::Drop && (context_.hasLabels() || signature.window))) {
    if (dropped_.count++ == 0) dropped_.first = place();
    return false;
  }
  if (context_.purpose == Purpose::Train) return true;  // The fill is yet to be learnt.
  if (!slots[slot].holdsText() && policy_ != Missing::Zero && !slots[slot].fill) {
    throw place().error("the value is missing, and the model's signature has no `fill` for the column.");
  }
  filled_.resize(slots.firstLabel);
  if (filled_[slot].count++ == 0) filled_[slot].first = place();
  return true;
}

void MissingPolicy::requireValues(int64_t rows) const {
  for (size_t slot = 0; rows > 1 && slot < filled_.size(); ++slot) {
    const double chance = std::pow(context_.slots()[slot].missingShare, static_cast<double>(rows));
    if (filled_[slot].count < rows || chance >= kUnlikely) continue;
    throw filled_[slot].first.error("none of the ", grouped(rows), " rows has a value, though the training rows did. ",
                                    "Fill the column in, or list it under `ignore` and train again.");
  }
}

void MissingPolicy::report() const {
  if (dropped_.count > 0) {
    context_.warn("dropped", dropped_.first.warning("the value is missing, so the row is left out (",
                                                    counted(dropped_.count, "row"), " of this file in all)."));
  }
  // A config that names a file also states the policy for it.
  if (context_.role != Role::None) return;
  Cells all;
  for (const Cells& cells : filled_) {
    if (cells.count > 0 && (all.count == 0 || cells.first.place.line < all.first.place.line)) all.first = cells.first;
    all.count += cells.count;
  }
  if (all.count == 0) return;
  context_.warn("filled", all.first.warning("the value is missing, so it is filled in (", counted(all.count, "value"),
                                            " in all)."));
}

}  // namespace dl4cpp::data
