#pragma once

#include "dl4cpp/data/iterator.h"
#include "dl4cpp/nd/graph.h"
#include "dl4cpp/nn/listeners.h"
#include "dl4cpp/nn/updater.h"

namespace dl4cpp::nn {

/// How to fit an `nd::Graph`, like SameDiff's TrainingConfig.
struct GraphTraining {
  using Names = nd::Graph::Names;

  std::string loss;  ///< The scalar to minimise.
  AnyUpdater updater = Adam();

  /// The placeholder for each array of a batch. Arrays beyond a list's end are not used.
  Names features;
  Names labels;
  Names featuresMasks;
  Names labelsMasks;

  Names variables;  ///< Those to train; by default every floating one.
  double l1 = 0;    ///< Adds l1 sum(|w|) to the score for each.
  double l2 = 0;    ///< Adds l2 sum(w^2) / 2.

  std::function<void(const Step&)> onStep;
};

/// Trains the variables of a graph in place. The loss, its gradients and the update are compiled as one step.
class GraphTrainer {
 public:
  GraphTrainer(nd::Graph graph, GraphTraining config);
  ~GraphTrainer();
  GraphTrainer(GraphTrainer&&) noexcept;
  GraphTrainer& operator=(GraphTrainer&&) noexcept;

  /// One step. Gives the score before the update. If that is not finite, it changes nothing and throws a NumericError.
  double fit(const data::DataSet& batch);
  double fit(const data::MultiDataSet& batch);

  /// Gives each epoch's mean score per batch, weighted by the number of examples.
  std::vector<double> fit(data::DataSetIterator& batches, int64_t epochs = 1);
  std::vector<double> fit(data::MultiDataSetIterator& batches, int64_t epochs = 1);

  Clock clock() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace dl4cpp::nn
