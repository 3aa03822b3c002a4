#include "train/history.h"

#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <fstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/internal/display.h"

namespace dl4cpp::run {
namespace {

constexpr std::string_view kHeader = "iteration,epoch,score\n";

/// Calls `take(iteration, score, bytes)` for each row until one is incomplete or it returns false.
template <class Take>
void readRows(const std::filesystem::path& file, Take take) {
  std::ifstream stream(file, std::ios::binary);
  std::string line;
  if (!std::getline(stream, line) || stream.eof() || line + '\n' != kHeader) return;
  while (std::getline(stream, line) && !stream.eof()) {
    const char* end = line.data() + line.size();
    int64_t iteration = 0;
    double score = 0;
    const bool whole = std::from_chars(line.data(), end, iteration).ec == std::errc() &&
                       std::from_chars(line.data() + (line.rfind(',') + 1), end, score).ec == std::errc();
    if (!whole || !take(iteration, score, line.size() + 1)) return;
  }
}

}  // namespace

History::History(std::filesystem::path file, int64_t iteration) : file_(std::move(file)) {
  size_t length = kHeader.size();
  readRows(file_, [&](int64_t number, double /*score*/, size_t bytes) {
    if (number >= iteration) return false;
    length += bytes;
    ++rows_;
    return true;
  });
  if (rows_ == 0) {
    writeFile(file_, kHeader);
  } else {
    std::filesystem::resize_file(file_, length);
  }
  stream_.reset(std::fopen(file_.c_str(), "ae"));
  check(stream_ != nullptr);
}

void History::check(bool succeeded) const {
  if (!succeeded) throw IoError(str("cannot write ", file_, ": ", std::generic_category().message(errno), '.'));
}

void History::add(const nn::Step& step) {
  const std::string row = str(step.iteration, ',', step.epoch, ',', significant(step.score, kScoreDigits), '\n');
  check(std::fputs(row.c_str(), stream_.get()) >= 0);
  ++rows_;
}

void History::flush() { check(std::fflush(stream_.get()) == 0); }

void History::sync() {
  flush();
  check(::fsync(::fileno(stream_.get())) == 0);
}

eval::Curves::Line History::read(const std::filesystem::path& file) {
  eval::Curves::Line line{.name = "training"};
  readRows(file, [&](int64_t iteration, double score, size_t /*bytes*/) {
    line.x.push_back(static_cast<double>(iteration));
    line.y.push_back(score);
    return true;
  });
  return line;
}

}  // namespace dl4cpp::run
