#pragma once

#include "dl4cpp/eval/report.h"
#include "model/experiment.h"

// Commands under mpirun. Rank 0 runs `train` as one process would, and alone decides, prints and writes. Before each
// pass over the data it asks the other ranks to take their part. Without other ranks, none of this does anything.
namespace dl4cpp::cli::ranks {

/// Runs a command on every rank. Only rank 0 is heard, and it reports the error of any other.
void together(Console& console, const std::function<void(Console&)>& command);

bool isFirst();
int64_t count();
/// `2 threads`, or `4 ranks of 2 threads`.
std::string description();

/// For rank 0, once it has opened the experiment: throws unless all ranks have the same.
void requireAlike(const Experiment& experiment);

enum class Task : char {
  Adopt = 'a',     ///< `distribute` the network.
  Fit = 'f',       ///< For the rest of the epoch.
  Score = 's',     ///< On the validation set.
  Evaluate = 'e',  ///< On the validation set.
  Report = 'r',    ///< On the test set, or else the validation set; then `gatherInto`. It is the last.
};

/// For rank 0, just before it does the same.
void ask(Task task);
/// For rank 0: the other ranks take on this network.
void share(nn::ComputationGraph& network);
/// For the other ranks: does what it is asked until the run is over.
void follow(Experiment experiment, Console& console);

/// Adds what the other ranks have counted to the report of rank 0.
void gatherInto(eval::Report& report);

/// This rank's part of a batch, which may be empty.
data::MultiDataSet shareOf(const data::MultiDataSet& batch);
/// What rank 0 says.
bool agreed(bool own);

}  // namespace dl4cpp::cli::ranks
