#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dl4cpp/data/config.h"
#include "dl4cpp/data/signature.h"
#include "dl4cpp/eval/metric.h"
#include "dl4cpp/eval/threshold.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nn/config.h"

namespace dl4cpp::run {

/// A `model` section that starts from a file.
struct Pretrained {
  void fields(Fields& f);

  std::filesystem::path from;
  std::optional<std::string> freezeThrough;
  bool newOutputs = false;
  std::optional<std::string> cutAt;  ///< Only this layer or value, and what leads to it, is kept.
  std::vector<nn::Vertex> layers;    ///< These are added after it.
  std::optional<nn::Lora> lora;
  // These name constants of a graph that are trained, or are not, whatever they look like.
  std::optional<std::vector<std::string>> parameters;
  std::optional<std::vector<std::string>> buffers;
  std::optional<data::Signature> signature;  ///< These facts take the place of the model's own.
  std::optional<std::string> dl4jRelease;
  std::optional<std::string> tfSignature;
};

/// The `model` section, which names a file if it has the key `from` and lists layers otherwise.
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

/// What early stopping follows on the validation set.
struct Monitor {
  std::optional<eval::Metric> metric;  ///< This is of the first output. Without one, it is the score.
};

struct EarlyStoppingConfig {
  void fields(Fields& f);

  int64_t patience = 5;
  double minImprovement = 0;
  Monitor monitor;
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
  bool calibrate = false;
  std::optional<eval::ThresholdRule> threshold;
  bool refit = false;
  bool tensorboard = false;
};

/// The values that tuning may give a key: `choices`, or else numbers from `min` to `max`. In YAML a list gives choices.
struct Range {
  void fields(Fields& f);
  void check() const;

  std::vector<Node> choices;
  std::optional<double> min;
  std::optional<double> max;
  bool log = false;  ///< Each doubling is as likely as any other.
};

/// The `tune` section.
struct TuneConfig {
  void fields(Fields& f);

  Named<Range> space;  ///< These go by dotted keys, as overrides do. If there are none, they follow from the config.
  std::optional<eval::Metric> metric;
  int64_t ensemble = 24;
};

/// One change to a config as it is read: `KEY.PATH=VALUE`, such as `train.epochs=5`. The value is YAML, and an empty
/// one restores the default. An item of a list goes by its number from 0 or by its `name`.
struct Override {
  Override(std::string assignment) : assignment(assignment), origin(std::move(assignment)) {}
  Override(const char* assignment) : Override(std::string(assignment)) {}

  std::string assignment;
  std::string origin;  ///< Names the place of an error in it.
};

/// A model, its data and how to train it. docs/configs.md explains each key.
struct Config {
  /// Relative paths in the file start at its folder.
  static Config read(const std::filesystem::path& file, const std::vector<Override>& overrides = {});
  /// Relative paths in the text start at the working folder.
  static Config parse(std::string_view yaml, const std::vector<Override>& overrides = {});
  static Config fromTree(Node tree, const std::vector<Override>& overrides = {});
  /// Describes every key for editors, with the layers, losses and updaters that are registered.
  static Node jsonSchema();

  /// The files and folders that hold the data.
  std::vector<std::filesystem::path> dataFiles() const;

  void fields(Fields& f);
  void check() const;
  /// Throws an InputError that points at a dotted key, or as near to it as the file has.
  [[noreturn]] void fail(std::string_view path, std::string_view message) const;

  std::string name = "run";  ///< Titles the report. `read` takes it from the file's name.
  uint64_t seed = 0;
  std::optional<nd::DataType> dtype;
  ModelConfig model;
  std::optional<data::DataConfig> data;
  TrainConfig train;
  std::optional<TuneConfig> tune;
  Node source;  ///< The tree that was read, for the places of errors.
};

}  // namespace dl4cpp::run

template <>
struct dl4cpp::Codec<dl4cpp::run::ModelConfig> {
  static void read(const Node& node, run::ModelConfig& model);
  static Node write(const run::ModelConfig& model);
  static Node schema();
};

template <>
struct dl4cpp::Codec<dl4cpp::run::Monitor> {
  static void read(const Node& node, run::Monitor& monitor);
  static Node write(const run::Monitor& monitor);
  static Node schema();
};

template <>
struct dl4cpp::Codec<dl4cpp::run::Range> {
  static void read(const Node& node, run::Range& range);
  static Node write(const run::Range& range);
  static void validate(const run::Range& range) { Fields::of(range).validate(); }
  static Node schema();
};
