#pragma once

#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/iterator_ref.h"
#include "dl4cpp/nn/listeners.h"
#include "dl4cpp/nn/updater.h"

namespace dl4cpp::nn {

/// How to fit an `nd::Graph`, like SameDiff's TrainingConfig.
struct GraphTraining {
  using Names = nd::Graph::Names;

  std::string loss;  ///< This names the scalar to minimise.
  AnyUpdater updater = Adam();

  /// These name the placeholder for each array of a batch. Arrays beyond a list's end are not used.
  Names features;
  Names labels;
  Names featuresMasks;
  Names labelsMasks;

  Names variables;  ///< These are trained. The default is every floating variable.
  double l1 = 0;    ///< The score gains l1 sum(|w|) for each trained variable w.
  double l2 = 0;    ///< The score gains l2 sum(w^2) / 2.

  std::function<void(const Step&)> onStep;
};

/// Trains the variables of a graph in place. The loss, its gradients and the update are compiled as one step.
class GraphTrainer {
 public:
  GraphTrainer(nd::Graph graph, GraphTraining config);
  ~GraphTrainer();
  GraphTrainer(GraphTrainer&&) noexcept;
  GraphTrainer& operator=(GraphTrainer&&) noexcept;

  /// Makes one step and gives the score before it. If that is not finite, it changes nothing and throws a NumericError.
  double fit(const data::MultiDataSet& batch);
  double fit(const data::DataSet& batch) { return fit(data::toMultiDataSet(batch)); }

  /// Trains until `epochs` more epochs have ended. Gives each one's mean score, with batches weighted by their size.
  std::vector<double> fit(const IteratorRef& batches, int64_t epochs = 1);

  Clock clock() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace dl4cpp::nn
