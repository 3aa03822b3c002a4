#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "dl4cpp/run/observer.h"

// `hf:OWNER/NAME`, or `hf:OWNER/NAME@REVISION`, names a model on Hugging Face. Wherever the library takes a model's
// path, such a name stands for its folder in Hugging Face's cache. The library itself never uses the network.
namespace dl4cpp::run {

bool isHubName(const std::filesystem::path& model);

/// Returns the model's folder in the cache, and throws if it is not there.
std::filesystem::path cachedFolder(const std::filesystem::path& model);

struct HttpRequest {
  std::string url;
  std::string token;  ///< It may be empty. It must not follow a redirection to another host.
  std::string title;  ///< This names a download whose progress is worth showing.
  std::function<void(std::string_view)> receive;  ///< It takes the body of a successful response, piece by piece.
};

/// Makes a GET request, follows redirections and returns the last status. It throws an IoError if no whole answer
/// comes.
using HttpGet = std::function<int(const HttpRequest&)>;

/// Brings the files of the model that dl4cpp reads into the cache. For a path, or in offline mode, it does nothing.
void download(const std::filesystem::path& model, const HttpGet& get, Observer& observer);

}  // namespace dl4cpp::run
