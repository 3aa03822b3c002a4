#pragma once

#include <functional>
#include <string>

#include "dl4cpp/core/node.h"

// Under an MPI launcher every rank runs the same code, and rank 0 alone uses the run folder. These keep the ranks in
// step. Every rank must call them in the same order, and in a single process they do nothing.
namespace dl4cpp::run::ranks {

bool isFirst();
int64_t count();

/// Runs `work`. If it throws on any rank, this throws on all.
void together(const std::function<void()>& work);

/// The text that rank 0 passes.
std::string fromFirst(const std::string& text);
/// Whether any rank passes true.
bool any(bool own);
/// Throws unless all ranks pass equal trees. `what` names them in the message.
void requireSame(const Node& own, const char* what);

}  // namespace dl4cpp::run::ranks
