#pragma once

#include "serve/http.h"
#include "serve/served_model.h"

namespace dl4cpp::cli {

/// Answers any request. docs/serving.md lists the paths.
Response route(const Request& request, std::list<ServedModel>& models);
bool isPublicPath(std::string_view path);

/// Answers for a body of rows, an image, a text or an array, as its media type says.
Response predict(const Request& request, Batcher& batcher);
void requireFewRows(int64_t count, const Batcher& batcher);
/// Returns the answers as JSON, unless the examples are past a limit.
std::string predictWithinLimits(const data::Examples& examples, Batcher& batcher);
std::string predictArray(const nd::Tensor& array, Batcher& batcher);

// These two speak the Open Inference Protocol.
Node metadataOf(const std::string& name, const Batcher& batcher);
Response infer(const Request& request, const std::string& name, Batcher& batcher);

Node openApiOf(const std::list<ServedModel>& models);

}  // namespace dl4cpp::cli
