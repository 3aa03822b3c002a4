#pragma once

#include "dl4cpp/nn/loss.h"
#include "dl4cpp/nn/settings.h"
#include "dl4j/object.h"

// These map the objects that a DL4J layer holds. What dl4cpp lacks throws an UnsupportedError that names it.
namespace dl4cpp::interop::dl4j {

/// The precise GELU of DL4J cubes the usual coefficient along with x.
inline constexpr double kPreciseGeluFactor = 0.044715 * 0.044715 * 0.044715;

nn::Activation toActivation(const Object& owner, std::string_view key);

/// A loss that dl4cpp lacks is refused only once a score is asked for.
nn::Loss toLoss(const Object& owner, std::string_view key);

/// The result is not set if the layer has none.
nn::Dropout dropoutOf(const Object& layer);

/// Returns the updaters, penalties, constraints and so on of a layer with parameters.
nn::Settings trainingSettingsOf(const Object& layer);

}  // namespace dl4cpp::interop::dl4j
