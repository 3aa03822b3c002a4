#include "cluster/cluster.h"
#include "network/network.h"

namespace dl4cpp::nn {

void ComputationGraph::distribute(Cluster& cluster) {
  if (cluster.size() == 1) return;
  Impl& net = *impl_;
  net.revision.advance();
  cluster.guard([&] {
    const std::vector<std::string> outlines = cluster.gather(str(std::hash<std::string>()(summary())));
    for (size_t rank = 1; rank < outlines.size(); ++rank) {
      if (outlines[rank] != outlines[0]) throw InputError(str("the network of rank ", rank, " is not that of rank 0."));
    }
    for (size_t i = 0; i < net.parameters.size(); ++i) {
      cluster.broadcast(net.parameters[i]);
      for (const StateArray& array : net.optimizer.state(i)) {
        const nd::Tensor values = array.get().dup();
        cluster.broadcast(values);
        array.set(values);
      }
    }
    setProgress(fromNode<Progress>(parseJson(cluster.gather(toJson(toNode(progress())))[0])));
  });
  if (std::exchange(net.cluster, &cluster) == nullptr) net.pooledSteps.clear();
}

}  // namespace dl4cpp::nn
