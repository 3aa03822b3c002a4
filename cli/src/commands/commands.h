#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "arguments.h"
#include "console.h"
#include "dl4cpp/run/generate.h"
#include "download.h"

// Each command's arguments, and the function that carries it out. What is empty was not given.
namespace dl4cpp::cli {

/// Holds the folders that commands make when `--out` names none.
inline constexpr const char* kRunsFolder = "runs";

struct InitCommand {
  void run(Console& console) const;

  std::filesystem::path data;
  std::string label;
  std::vector<std::string> ignore;
  std::vector<std::string> known;
  std::string task;
  std::optional<int64_t> horizon;
  std::optional<std::string> sheet;
  std::filesystem::path from;
  std::optional<std::string> encoding;
  std::filesystem::path out;
};

struct TrainCommand {
  void run(Console& console) const;

  std::filesystem::path config;
  std::filesystem::path out;
  std::optional<std::string> encoding;
  std::vector<std::string> settings;
  bool resume = false;
  bool overwrite = false;
  // With either of these, it tunes.
  std::optional<double> seconds;
  std::optional<int64_t> trials;
};

struct CompareCommand {
  void run(Console& console) const;

  std::vector<std::filesystem::path> runs;
  std::filesystem::path out;
};

struct EvaluateCommand {
  void run(Console& console) const;

  ModelArgument model;
  DataArgument data;
  std::filesystem::path out;
};

struct PredictCommand {
  void run(Console& console) const;

  ModelArgument model;
  DataArgument data;
  std::string layer;
  std::vector<std::string> keep;
  std::string format;
  bool future = false;
  std::filesystem::path out;
};

struct GenerateCommand {
  void run(Console& console) const;

  ModelArgument model;
  std::string prompt;
  run::GenerateOptions options;
};

struct ServeCommand {
  void run(Console& console) const;

  std::vector<std::string> models;
  std::string host = "localhost";
  int port = 8000;
};

struct RunCommand {
  void run(Console& console) const;

  ModelArgument model;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

struct SummaryCommand {
  void run(Console& console) const;

  ModelArgument model;
  std::vector<std::string> settings;
};

struct ConvertCommand {
  void run(Console& console) const;

  ModelArgument model;
  std::filesystem::path out;
  std::string dtype;
  bool bare = false;
};

struct BenchCommand {
  void run(Console& console) const;

  std::filesystem::path config;
  std::vector<std::string> settings;
  std::vector<std::string> inputShapes;
  std::string precision;
  double seconds = 1.5;
  bool inference = false;
  bool json = false;
  bool profile = false;
};

struct SchemaCommand {
  void run(Console& console) const;
};

}  // namespace dl4cpp::cli
