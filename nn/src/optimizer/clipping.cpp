#include "optimizer/clipping.h"

#include "loss/sum.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;
using enum GradientNormalization;

bool includesPenalties(GradientNormalization kind) {
  return kind == ClipValue || kind == ClipNorm || kind == ClipGlobalNorm;
}

/// The gradients that one norm is taken over.
struct Group {
  std::vector<Tensor*> members;
  double threshold = 1;
};

/// Gives a number that the parameters of one group have in common.
size_t groupOf(const OptimizedParameter& parameter, size_t index) {
  const GradientNormalization kind = parameter.normalization;
  if (kind == ClipGlobalNorm) return 0;
  if (kind == RenormalizeL2PerLayer || kind == ClipL2PerLayer) return parameter.layer;
  return kind == ClipNorm && parameter.continuesPrevious ? index - 1 : index;
}

void limit(const Group& group, GradientNormalization kind) {
  if (kind == ClipElementWiseAbsoluteValue || kind == ClipValue) {
    for (Tensor* g : group.members) *g = nd::clip(*g, -group.threshold, group.threshold);
    return;
  }
  Tensor squares;
  for (const Tensor* g : group.members) squares = addOptional(squares, nd::sum(nd::square(*g)));
  const Tensor norm = nd::sqrt(squares);
  const bool renormalizes = kind == RenormalizeL2PerLayer || kind == RenormalizeL2PerParamType;
  const Tensor factor =
      renormalizes ? 1 / nd::where(norm, norm, 1) : group.threshold / nd::maximum(norm, group.threshold);
  for (Tensor* g : group.members) *g = *g * factor;
}

void limitAll(const std::vector<OptimizedParameter>& parameters, nd::Tensors& gradients, bool withPenalties) {
  std::map<std::pair<GradientNormalization, size_t>, Group> groups;
  for (size_t i = 0; i < gradients.size(); ++i) {
    const GradientNormalization kind = parameters[i].normalization;
    if (!gradients[i].defined() || kind == None || includesPenalties(kind) != withPenalties) continue;
    Group& group = groups[{kind, groupOf(parameters[i], i)}];
    group.members.push_back(&gradients[i]);
    group.threshold = parameters[i].normalizationThreshold;
  }
  for (const auto& [key, group] : groups) limit(group, key.first);
}

}  // namespace

void normalizeGradients(const std::vector<OptimizedParameter>& parameters, nd::Tensors& gradients) {
  limitAll(parameters, gradients, /*withPenalties=*/false);
}

void clipGradients(const std::vector<OptimizedParameter>& parameters, nd::Tensors& gradients) {
  limitAll(parameters, gradients, /*withPenalties=*/true);
}

}  // namespace dl4cpp::nn
