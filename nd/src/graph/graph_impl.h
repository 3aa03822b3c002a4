#pragma once

#include <atomic>

#include "dl4cpp/nd/graph.h"
#include "graph/builder.h"

namespace dl4cpp::nd {

class Graph::Impl final : public Builder {
 public:
  /// This is what a run asks for. Each request has a Function of its own.
  struct Request {
    std::vector<int> fed;
    std::vector<int> wanted;
    bool differentiates = false;  ///< It gives the gradients of the first wanted value with respect to the others.

    auto operator<=>(const Request&) const = default;
  };

  Tensor evaluate(int value) override;

  /// Throws if there is no value of that name.
  int find(const std::string& name) const;
  std::vector<int> find(const Names& names) const;
  Names namesOf(Subgraph::Role role) const;

  Tensors run(const NamedTensors& feeds, Request request);

  /// Checks the feeds, notes them in `request` and gives them in its order.
  Tensors gatherFeeds(const NamedTensors& feeds, Request& request) const;
  /// Throws if a placeholder that is needed is not fed.
  SubgraphRunner runnerFor(const Request& request) const;

 private:
  friend class Graph;

  int adopt(const Tensor& foreign) override;
  std::optional<int> lookUp(const std::string& name) const;
  Function functionFor(const Request& request);
  void forgetFunctions();
  void convert(const std::string& name, Subgraph::Role from, Subgraph::Role to);

  std::optional<ExecutionConfig> config_;
  std::mutex functionsMutex_;
  std::map<Request, Function> functions_;
  std::atomic<int64_t> traceCount_ = 0;
  int64_t revision_ = 0;
  Node extras_;
};

}  // namespace dl4cpp::nd
