#include "serve/served_model.h"

#include <sys/stat.h>

#include <algorithm>

namespace dl4cpp::cli {
namespace {

namespace fs = std::filesystem;

/// The result is safe in a URL and in a metric's label.
std::string nameFor(const fs::path& path, std::string name) {
  if (name.empty()) {
    const fs::path whole = (fs::absolute(path) / "").lexically_normal().parent_path();
    name = fs::is_regular_file(path) ? whole.stem() : whole.filename();
  }
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
  return name;
}

/// Returns a text that changes whenever the model's file does, or a file in its folder. It is empty if there is none.
std::string stampOf(const fs::path& model) {
  try {
    std::vector<fs::path> files{run::Model::fileOf(model)};
    if (fs::is_directory(files[0])) files.assign(fs::directory_iterator(fs::path(files[0])), {});
    std::string stamp;
    for (const fs::path& file : files) {
      if (struct stat own{}; ::stat(file.c_str(), &own) == 0)
        stamp += str(own.st_ino, ' ', own.st_size, ' ', own.st_ctim.tv_sec, '.', own.st_ctim.tv_nsec, ' ');
    }
    return stamp;
  } catch (const std::exception&) {
    return {};  // A run that is being overwritten has no model for a while.
  }
}

}  // namespace

ServedModel::ServedModel(const fs::path& path, const std::string& name)
    : path(path),
      name(nameFor(path, name)),
      tried_(stampOf(path)),
      seen_(tried_),
      current_(std::make_shared<Batcher>(run::Model::open(path))) {}

std::shared_ptr<Batcher> ServedModel::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

void ServedModel::reloadIfReplaced(run::Observer& observer) {
  const std::string stamp = stampOf(path);
  if (std::exchange(seen_, stamp) != stamp || stamp.empty() || std::exchange(tried_, stamp) == stamp) return;
  try {
    auto other = std::make_shared<Batcher>(run::Model::open(path));
    observer.onNote(str("Reloaded ", name, " from ", path));
    const std::scoped_lock lock(mutex_);
    current_.swap(other);
    counts_.batches += other->batches();
    ++counts_.reloads;
  } catch (const std::exception& error) {
    observer.onWarning(str(error.what(), " The earlier ", name, " goes on serving."));
    const std::scoped_lock lock(mutex_);
    ++counts_.failedReloads;
  }
}

void ServedModel::record(int status, double seconds) {
  const std::scoped_lock lock(mutex_);
  ++counts_.requests[status];
  ++counts_.within[std::ranges::lower_bound(kBuckets, seconds) - kBuckets.begin()];
  counts_.seconds += seconds;
}

std::string ServedModel::metricsOf(const std::list<ServedModel>& models) {
  std::string requests = "# TYPE dl4cpp_requests_total counter\n";
  std::string times = "# TYPE dl4cpp_request_seconds histogram\n";
  std::string batches = "# TYPE dl4cpp_batches_total counter\n";
  std::string reloads = "# TYPE dl4cpp_reloads_total counter\n";
  for (const ServedModel& model : models) {
    const std::scoped_lock lock(model.mutex_);
    const Counts& counts = model.counts_;
    const auto line = [&](const char* metric, auto value, const std::string& label = {}) {
      return str("dl4cpp_", metric, "{model=", quote(model.name), label.empty() ? "" : ",", label, "} ", value, '\n');
    };
    for (const auto& [status, count] : counts.requests)
      requests += line("requests_total", count, "code=" + quote(str(status)));
    int64_t total = 0;
    for (size_t i = 0; i < counts.within.size(); ++i)
      times += line("request_seconds_bucket", total += counts.within[i],
                    "le=" + quote(i < kBuckets.size() ? str(kBuckets[i]) : "+Inf"));
    times += line("request_seconds_sum", counts.seconds) + line("request_seconds_count", total);
    batches += line("batches_total", counts.batches + model.current_->batches());
    reloads += line("reloads_total", counts.reloads, "result=\"loaded\"") +
               line("reloads_total", counts.failedReloads, "result=\"failed\"");
  }
  return requests + times + batches + reloads;
}

}  // namespace dl4cpp::cli
