#include "dl4cpp/core/internal/saved_json.h"
#include "network/graph_impl.h"

namespace dl4cpp::nn {

void ComputationGraph::distribute(Cluster& cluster) {
  if (cluster.size() == 1) return;
  const Network& net = impl_->network;
  net.revision.advance();
  cluster.guard([&] {
    const std::vector<std::string> hashes = cluster.gather(str(std::hash<std::string>()(summary())));
    for (size_t rank = 1; rank < hashes.size(); ++rank) {
      if (hashes[rank] != hashes[0]) throw InputError(str("the network of rank ", rank, " is not that of rank 0."));
    }
    for (size_t i = 0; i < net.parameters.size(); ++i) {
      cluster.broadcast(net.parameters[i]);
      for (const StateArray& array : net.optimizer.state(i)) cluster.broadcast(array.storage);
      if (net.optimizer.remainder(i).defined()) cluster.broadcast(net.optimizer.remainder(i));
    }
    impl_->network.epochScores =
        fromNode<EpochScores>(parseSavedJson(cluster.gather(toJsonLine(toNode(net.epochScores)))[0]));
    setProgress(fromNode<Progress>(parseJson(cluster.gather(toJson(toNode(progress())))[0])));
  });
  if (impl_->ranks.isDistributed()) return;
  impl_->ranks = ProcessGroup(cluster);
  impl_->trainer.recompile();
}

}  // namespace dl4cpp::nn
