#pragma once

#include <filesystem>
#include <string>

// Questions about the folders that `train` writes.
namespace dl4cpp::run {

inline constexpr const char* kModelFile = "model.h5";
inline constexpr const char* kConfigFile = "config.yaml";
inline constexpr const char* kHistoryFile = "history.csv";
inline constexpr const char* kEpochsFile = "epochs.csv";
inline constexpr const char* kEvaluationFile = "evaluation.json";
inline constexpr const char* kReportFile = "report.html";

/// Whether `train` has used the folder, whether or not it finished.
bool holdsRun(const std::filesystem::path& folder);
/// Whether a run wrote `file`, which must be an absolute path.
bool isRunFile(const std::filesystem::path& file);

/// The first of `parent/NAME`, `parent/NAME-2` and so on that comes after all those in use.
std::filesystem::path nextFolder(const std::filesystem::path& parent, const std::string& name);
/// The last of those folders in which the config `name` has run, or the next if it has not run.
std::filesystem::path lastFolder(const std::filesystem::path& parent, const std::string& name);

}  // namespace dl4cpp::run
