#include "dl4cpp/nd/workspace.h"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <utility>

#include "dl4cpp/core/error.h"
#include "tensor/memory.h"

namespace dl4cpp::nd {

/// Buffers kept for reuse. Each is lent by itself, so a tensor that escapes holds on to no more than its own.
class Workspace : public std::enable_shared_from_this<Workspace> {
 public:
  explicit Workspace(std::string_view name) : name_(name) {}

  const std::string& name() const { return name_; }

  std::shared_ptr<std::byte> lend(int64_t bytes) {
    const int64_t size = sizeClass(bytes);
    std::shared_ptr<std::byte> buffer = takeIdle(size);
    if (!buffer) buffer = allocateFromSystem(size);
    return {buffer.get(), [buffer, size, home = weak_from_this()](std::byte*) mutable {
              if (const auto workspace = home.lock()) workspace->takeBack(size, std::move(buffer));
            }};
  }

  void open() {
    const std::scoped_lock lock(mutex_);
    if (depth_++ == 0) ++pass_;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    if (--depth_ == 0) std::erase_if(idle_, [&](const auto& entry) { return entry.second.pass != pass_; });
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    idle_.clear();
  }

  int64_t idleBytes() {
    const std::scoped_lock lock(mutex_);
    int64_t total = 0;
    for (const auto& [size, idle] : idle_) total += size;
    return total;
  }

 private:
  struct Idle {
    std::shared_ptr<std::byte> buffer;
    int64_t pass;  ///< The latest to have begun when it came back.
  };

  /// Rounds up by at most an eighth, so that passes of slightly different sizes share buffers.
  static int64_t sizeClass(int64_t bytes) {
    const int64_t step = std::max(kAlignment, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8));
    return bytes > int64_t{1} << 60 ? bytes : (bytes + step - 1) / step * step;
  }

  /// Takes the one that came back last, which is the likeliest to be in cache and lets spare ones grow old.
  std::shared_ptr<std::byte> takeIdle(int64_t size) {
    const std::scoped_lock lock(mutex_);
    const auto [first, last] = idle_.equal_range(size);
    return first == last ? nullptr : std::move(idle_.extract(std::prev(last)).mapped().buffer);
  }

  void takeBack(int64_t size, std::shared_ptr<std::byte> buffer) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(size, Idle{std::move(buffer), pass_});
  }

  std::string name_;
  std::mutex mutex_;  ///< A tensor may be dropped on any thread.
  std::multimap<int64_t, Idle> idle_;
  int64_t pass_ = 0;
  int depth_ = 0;
};

namespace {

thread_local Workspace* current = nullptr;

const std::shared_ptr<Workspace>& workspaceNamed(std::string_view name) {
  thread_local std::map<std::string, std::shared_ptr<Workspace>> workspaces;
  if (name.empty()) throw InputError("a workspace needs a name");
  std::shared_ptr<Workspace>& workspace = workspaces[std::string(name)];
  if (!workspace) workspace = std::make_shared<Workspace>(name);
  return workspace;
}

}  // namespace

WorkspaceScope::WorkspaceScope(std::string_view name)
    : workspace_(workspaceNamed(name).get()), outer_(std::exchange(current, workspace_)) {
  workspace_->open();
}

WorkspaceScope::~WorkspaceScope() {
  workspace_->close();
  current = outer_;
}

std::string currentWorkspace() { return current == nullptr ? "" : current->name(); }
int64_t workspaceBytes(std::string_view name) { return workspaceNamed(name)->idleBytes(); }
void releaseWorkspace(std::string_view name) {
  workspaceNamed(name)->clear();
  releaseSpareMemory();
}

std::shared_ptr<std::byte> allocateFromWorkspace(int64_t bytes) {
  return current == nullptr ? allocateFromSystem(bytes) : current->lend(bytes);
}

}  // namespace dl4cpp::nd
