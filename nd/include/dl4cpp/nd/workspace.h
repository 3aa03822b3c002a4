#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace dl4cpp::nd {

class Workspace;

/// Until the scope ends, this thread's new tensors take their memory from its workspace of that name. Memory returns to
/// the workspace when its last tensor goes, so a pass like the one before allocates nothing, and a tensor that outlives
/// the scope stays valid. What a pass did not use is freed at its end. Scopes nest, and the innermost counts.
class WorkspaceScope {
 public:
  explicit WorkspaceScope(std::string_view name);
  ~WorkspaceScope();
  WorkspaceScope(const WorkspaceScope&) = delete;
  WorkspaceScope& operator=(const WorkspaceScope&) = delete;

 private:
  Workspace* workspace_;
  Workspace* outer_;
};

/// Returns the name of this thread's innermost open workspace, which is empty if there is none.
std::string currentWorkspace();

/// Returns the bytes that this thread's workspace of that name holds ready for reuse.
int64_t workspaceBytes(std::string_view name);

/// Frees those bytes, as the thread's end does too. Tensors from the workspace stay valid.
void releaseWorkspace(std::string_view name);

}  // namespace dl4cpp::nd
