#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/config.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nn/config.h"

namespace dl4cpp::cli {

/// A `model` section that starts from a file.
struct Pretrained {
  void fields(Fields& f);

  std::filesystem::path from;
  std::optional<std::string> freezeThrough;
  bool newOutputs = false;
};

/// The `model` section: a file if it has the key `from`, else layers.
struct ModelConfig {
  std::optional<Pretrained> pretrained;
  nn::Architecture architecture;
};

struct CheckpointConfig {
  void fields(Fields& f);

  std::optional<int64_t> everyIterations;
  std::optional<int64_t> everyEpochs;
  double everySeconds = 60;
  int64_t keep = 2;
};

enum class Monitor : uint8_t { Score, Accuracy };
std::vector<std::string> enumNames(Monitor monitor);

struct EarlyStoppingConfig {
  void fields(Fields& f);

  int64_t patience = 5;
  double minImprovement = 0;
  Monitor monitor = Monitor::Score;
};

/// The `train` section.
struct TrainConfig {
  void fields(Fields& f);

  nn::AnyUpdater updater;
  int64_t batchSize = 32;
  int64_t accumulate = 1;
  int64_t epochs = 10;
  std::optional<int64_t> pretrainEpochs;
  bool shuffle = true;
  nd::Precision precision = nd::Precision::Float32;
  std::optional<EarlyStoppingConfig> earlyStopping;
  CheckpointConfig checkpoint;
};

/// A whole config file.
struct RunConfig {
  /// Reads `file` and applies each `KEY.PATH=VALUE` of `settings`.
  static RunConfig read(const std::filesystem::path& file, const std::vector<std::string>& settings = {});
  static RunConfig read(Node tree, const std::vector<std::string>& settings);

  void fields(Fields& f);
  void check() const;
  /// Throws an InputError that points at a dotted key, or as near to it as the file has.
  [[noreturn]] void fail(std::string_view path, std::string_view message) const;

  uint64_t seed = 0;
  std::optional<nd::DataType> dtype;
  ModelConfig model;
  std::optional<data::DataConfig> data;
  TrainConfig train;
  Node source;
};

}  // namespace dl4cpp::cli

template <>
struct dl4cpp::Codec<dl4cpp::cli::ModelConfig> {
  static void read(const Node& node, cli::ModelConfig& model);
  static Node write(const cli::ModelConfig& model);
  static Node schema();
};
