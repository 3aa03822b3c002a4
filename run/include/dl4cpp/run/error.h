#pragma once

#include "dl4cpp/core/error.h"

namespace dl4cpp::run {

/// An error that the caller can settle by asking differently. `remedy()` lets a front end name its own way to do that.
class UsageError : public InputError {
 public:
  enum class Remedy : uint8_t {
    ResumeOrOverwrite,  ///< The folder holds a run, so set `TrainOptions::ifExists`.
    Overwrite,          ///< The run cannot be resumed, so only `IfExists::Overwrite` can use its folder.
    Resume,             ///< The run has not finished.
    GiveInput,          ///< `Model::run` needs the input that the place names.
    GiveInputShape,     ///< Set `BenchmarkOptions::inputShapes`.
    StateSignature,     ///< Call `Model::withSignature`.
    RunTensors,         ///< Only `Model::run` can give this result.
    ExportBare,         ///< Set `interop::OnnxOptions::bare`.
  };

  UsageError(Remedy remedy, Place place, const std::string& message)
      : InputError(std::move(place), message), remedy_(remedy) {}

  Remedy remedy() const { return remedy_; }

 private:
  Remedy remedy_;
};

}  // namespace dl4cpp::run
