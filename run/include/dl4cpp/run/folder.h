#pragma once

#include <filesystem>
#include <optional>
#include <string>

// Questions about the folders that `train` writes.
namespace dl4cpp::run {

inline constexpr const char* kModelFile = "model.h5";
inline constexpr const char* kBeforeRefitFile = "before-refit.h5";
inline constexpr const char* kConfigFile = "config.yaml";
inline constexpr const char* kHistoryFile = "history.csv";
inline constexpr const char* kEpochsFile = "epochs.csv";
inline constexpr const char* kEvaluationFile = "evaluation.json";
inline constexpr const char* kOutcomesFile = "outcomes.json";
inline constexpr const char* kOutOfFoldFile = "out-of-fold.csv";
inline constexpr const char* kTrialsFile = "trials.csv";
inline constexpr const char* kReportFile = "report.html";

/// Whether `train` has used the folder, whether or not it finished.
bool holdsRun(const std::filesystem::path& folder);
/// Whether a run wrote `file`, which must be an absolute path.
bool isRunFile(const std::filesystem::path& file);

/// Makes the first of `parent/NAME`, `parent/NAME-2` and so on that comes after all those that exist. Processes that
/// call this at once each get a folder of their own.
std::filesystem::path makeNextFolder(const std::filesystem::path& parent, const std::string& name);
/// Returns the last of those folders in which the config `name` has run.
std::optional<std::filesystem::path> lastFolder(const std::filesystem::path& parent, const std::string& name);

}  // namespace dl4cpp::run
