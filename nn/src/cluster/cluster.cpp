#include "cluster/cluster.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "dl4cpp/core/text.h"
#include "dl4cpp/nd/execution.h"

namespace dl4cpp::nn {
namespace {

using Collective = Cluster::Impl::Collective;

std::string hostName() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// Gives a `1` for each core that this process may run on, and a `0` for each other.
std::string allowedCores() {
  std::string cores = "1";
#ifdef __linux__
  if (cpu_set_t allowed{}; ::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    cores.clear();
    for (int core = 0; core < CPU_SETSIZE; ++core) cores += CPU_ISSET(core, &allowed) ? '1' : '0';
  }
#endif
  return cores;
}

/// Counts the ranks, this one among them, that may run on any of this one's cores.
int ranksSharingCores(Cluster& cluster) {
  const std::vector<std::string> hosts = cluster.gather(hostName());
  const std::vector<std::string> cores = cluster.gather(allowedCores());
  const std::string& own = cores[cluster.rank()];
  const auto isApart = [](char ours, char theirs) { return ours == '0' || theirs == '0'; };
  int count = 0;
  for (size_t rank = 0; rank < hosts.size(); ++rank) {
    if (hosts[rank] == hosts[cluster.rank()] && !std::ranges::equal(own, cores[rank], isApart)) ++count;
  }
  return count;
}

}  // namespace

Cluster& Cluster::world() {
  static Cluster cluster;
  return cluster;
}

Cluster::Cluster() : impl_(std::make_unique<Impl>(openTransport())) {
  if (size() > 1) nd::setThreadCount(std::max(1, nd::threadCount() / ranksSharingCores(*this)));
}

Cluster::~Cluster() = default;

int64_t Cluster::rank() const { return impl_->transport() != nullptr ? impl_->transport()->rank() : 0; }
int64_t Cluster::size() const { return impl_->transport() != nullptr ? impl_->transport()->size() : 1; }

std::vector<std::string> Cluster::gather(std::string_view text) {
  std::vector<std::string> texts;
  for (Impl::Message& message : impl_->rendezvous(Collective::Gather, {}, text))
    texts.push_back(std::move(message.text));
  return texts;
}

void Cluster::broadcast(const nd::Tensor& values) {
  if (size() == 1) return;
  guard([&] {
    if (values.dtype() == nd::DataType::String) throw InputError("broadcast takes numbers. For text, call gather.");
    const nd::Tensor dense = values.dup();
    const std::string kind = str(dense.dtype(), dense.shape());
    const std::vector<Impl::Message> all = impl_->rendezvous(Collective::Broadcast, {}, kind);
    for (size_t rank = 1; rank < all.size(); ++rank) {
      if (all[rank].text == all[0].text) continue;
      throw InputError(str("rank 0 broadcasts ", all[0].text, ", but rank ", rank, " expects ", all[rank].text, '.'));
    }
    impl_->transport()->broadcast(dense.rawData(), dense.size() * nd::sizeOf(dense.dtype()));
    values.assign(dense);
  });
}

void Cluster::merge(eval::Evaluator& evaluation) {
  if (size() == 1) return;
  const std::vector<std::string> all = gather(evaluation.numExamples() > 0 ? evaluation.toJson() : "");
  for (int64_t other = 0; other < size(); ++other) {
    if (other != rank() && !all[other].empty()) evaluation.merge(*eval::Evaluator::fromJson(all[other]));
  }
}

void Cluster::guard(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    impl_->announceFailure();
    throw;
  }
}

}  // namespace dl4cpp::nn
