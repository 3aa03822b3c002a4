#include "cluster/process_group.h"

#include <algorithm>
#include <bit>

#include "cluster/cluster.h"

namespace dl4cpp::nn {

using Collective = Cluster::Impl::Collective;

Transport* ProcessGroup::transport() const { return isDistributed() ? cluster_->impl().transport() : nullptr; }

RankStatus ProcessGroup::combine(const RankStatus& own) const {
  if (!isDistributed()) return own;
  RankStatus all;
  for (const auto& message : cluster_->impl().rendezvous(Collective::Step, {own.examples, own.stepsLeft, own.stop})) {
    all.examples += message.numbers[0];
    all.stepsLeft = std::max(all.stepsLeft, message.numbers[1]);
    all.stop |= message.numbers[2] != 0;
  }
  return all;
}

double ProcessGroup::sum(double own) const {
  if (!isDistributed()) return own;
  double total = 0;
  for (const auto& message : cluster_->impl().rendezvous(Collective::Sum, {std::bit_cast<int64_t>(own)})) {
    total += std::bit_cast<double>(message.numbers[0]);
  }
  return total;
}

double ProcessGroup::broadcast(double own) const {
  if (!isDistributed()) return own;
  const nd::Tensor value = nd::scalar(own, nd::DataType::Float64);
  cluster_->broadcast(value);
  return value.item();
}

void ProcessGroup::merge(eval::Evaluator& evaluation) const {
  if (isDistributed()) cluster_->merge(evaluation);
}

}  // namespace dl4cpp::nn
