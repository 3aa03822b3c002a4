#pragma once

#include <string>

#include "dl4cpp/nn/config.h"

// These are stand-ins for what dl4cpp lacks but only training needs. They let a model open and run, and throw an
// UnsupportedError that names what is `missing` once it is trained.
namespace dl4cpp::interop {

nn::AnyUpdater unavailableUpdater(std::string missing);
nn::Loss unavailableLoss(std::string missing);

/// Gives every layer a stand-in for its updater.
void makeUntrainable(nn::Architecture& model, const std::string& missing);
/// Returns whether no layer has that stand-in.
bool hasAllUpdaters(nn::Architecture& model);

}  // namespace dl4cpp::interop
