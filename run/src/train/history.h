#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>

#include "dl4cpp/eval/report.h"
#include "dl4cpp/nn/listeners.h"

namespace dl4cpp::run {

/// history.csv, which grows by a row for each iteration.
class History {
 public:
  /// Keeps the rows before `iteration`. A run that was cut off may have written more than its checkpoint knows of.
  History(std::filesystem::path file, int64_t iteration);

  int64_t rows() const { return rows_; }
  void add(const nn::Step& step);
  void flush();
  /// Flushes and waits for the disk.
  void sync();

  /// The score by iteration.
  static eval::Curves::Line read(const std::filesystem::path& file);

 private:
  void check(bool succeeded) const;

  std::filesystem::path file_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, std::fclose};
  int64_t rows_ = 0;
};

/// Enough digits to tell any two float32 values apart.
inline constexpr int kScoreDigits = 9;

}  // namespace dl4cpp::run
