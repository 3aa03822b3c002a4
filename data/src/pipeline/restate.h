#pragma once

#include "pipeline/context.h"

namespace dl4cpp::data {

/// Returns the signature of a trained model with what the keys of a new training source say, such as another label.
/// Throws at a key that the model cannot follow. `fit` gives the signature that a new model would learn from the
/// source.
Signature restated(Signature model, const Source& source, const ReadContext& context,
                   const std::function<Signature()>& fit);

}  // namespace dl4cpp::data
