#pragma once

#include "pipeline/loaded_source.h"

// These choose the reader for a source, which must not be a split.
namespace dl4cpp::data {

FittedSource fitSource(const Source& source, const ReadContext& context, const TrainingSplit& split);
LoadedSource loadSource(const Source& source, ReadContext& context);

/// Returns the source that reads a file or folder, or the arrays in `a.npy,b.npy`.
std::unique_ptr<Source> sourceAt(const std::filesystem::path& path, const CompiledSignature& compiled);

/// Checks a source against the signature, and says that its features have channels first if the training set's had.
void checkInputs(LoadedSource& source, const CompiledSignature& compiled);

/// Returns whether examples of the `actual` shape are sequences that differ from `wanted` only in their length.
bool differsInLength(const nd::Shape& actual, const nd::Shape& wanted);

}  // namespace dl4cpp::data
