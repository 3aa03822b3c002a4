#pragma once

#include "model/engine.h"

// A config says what a model that was trained elsewhere does not: its columns, its classes and its scaling.
namespace dl4cpp::run {

/// Returns the signature with the facts of the config's `model.signature`, and as `data::open` is to take it.
data::Signature statedBy(const Config& config, data::Signature signature, Observer& observer);

/// Forgets all that does not carry over to the new outputs of a model that was trained elsewhere.
void renewOutputs(data::Signature& signature);

/// Examples, and the preprocessing that read them.
struct Dataset {
  data::Preprocessing preprocessing;
  data::Part examples;
};

/// Reads a held-out source of the config as training from this model would.
Dataset readForImported(const Engine& engine, const Config& config, const std::shared_ptr<const data::Source>& heldOut,
                        const data::Preprocessing::Options& options, Observer& observer);

}  // namespace dl4cpp::run
