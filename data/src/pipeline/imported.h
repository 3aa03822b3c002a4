#pragma once

#include "pipeline/loaded_source.h"

// A model that was trained elsewhere has a signature with gaps. A config's `data` fills them in, and what neither tells
// is refused. An output of that signature without a size or classes is a new one, about which nothing needs to be
// known.
namespace dl4cpp::data {

/// Returns the config with the facts of `known` in the keys of its training source that are left out.
DataConfig withFactsOf(const Signature& known, DataConfig config);

/// Returns the facts of `known` that decide how a training source is read.
Signature readingOf(const Signature& known, const Source& source);

/// Throws if a source, whose `format` is a value of that key, gives raw pixels to an input of unknown scaling.
void requirePixelScaling(const CompiledSignature& compiled, const LoadedSource& source, std::string_view format);

/// Throws unless `known` or the config says how the features of the training source are laid out and scaled.
void requireInputFacts(const Signature& known, const DataConfig& config, const LoadedSource& training);

/// Throws if `fitted` has guessed the order of the categories or classes that the kept layers stand for.
void requireKnownOrder(const Signature& fitted, const Signature& known, const Source& source);

/// Gives the `fitted` signature what the kept layers have learnt.
void keepMeaning(Signature& fitted, const Signature& known);

/// Returns `fitted` with the categories and characters of `known`, if that has any. The data must then be read again.
std::optional<Signature> withEncodingsOf(const Signature& known, Signature fitted);

}  // namespace dl4cpp::data
