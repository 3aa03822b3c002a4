#pragma once

#include "dl4cpp/nn/settings.h"
#include "keras/model.h"

namespace dl4cpp::interop::keras {

/// Sets the updater, weight decay and gradient clipping from what `compile` was given, which is empty for a model that
/// was never compiled. If dl4cpp cannot follow all of it, the updater is a stand-in that refuses to train. The losses
/// must have been read before, since any setting that is still unread counts as not followed.
void takeOptimizer(const Config& compiled, const Layer& model, nn::Settings& defaults);

}  // namespace dl4cpp::interop::keras
