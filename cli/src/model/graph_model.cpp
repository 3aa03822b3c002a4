#include "model/model.h"

namespace dl4cpp::cli {
namespace {

class GraphModel : public Model {
 public:
  explicit GraphModel(nd::Graph graph) : graph_(std::move(graph)) {}

  std::vector<std::string> inputs() const override { return graph_.placeholders(); }
  std::vector<std::string> outputs() const override { return graph_.outputs(); }

  nd::Tensors run(const nn::NamedTensors& given, const std::vector<std::string>& wanted) override {
    nd::NamedTensors feeds;
    for (const auto& [name, tensor] : given) feeds.emplace(name, graph_.castForFeed(name, tensor));
    const nd::ExecutionResult result = graph_.run(feeds, wanted);
    nd::Tensors tensors;
    for (int64_t i = 0; i < result.size(); ++i) tensors.push_back(result[i]);
    return tensors;
  }

  std::string summary() const override { return graph_.summary(); }

  void save(const std::filesystem::path& file, std::optional<nd::DataType> dtype) const override {
    if (dtype) throw UnsupportedError("this is a graph of ops, where each value has its own dtype. Leave --dtype out.");
    graph_.save(file);
  }

 private:
  nd::Graph graph_;
};

}  // namespace

std::unique_ptr<Model> asModel(nd::Graph graph) { return std::make_unique<GraphModel>(std::move(graph)); }

}  // namespace dl4cpp::cli
