#include "dl4cpp/run/hub.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>

#include "dl4cpp/core/file.h"
#include "dl4cpp/core/node.h"

// The cache is laid out as Hugging Face's own libraries do it: `refs/REVISION` holds a commit, whose files are in
// `snapshots/COMMIT`.
namespace dl4cpp::run {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScheme = "hf:";
constexpr int kOk = 200;

std::string variable(const char* name, const std::string& fallback = {}) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library sets no variable.
  return value != nullptr && *value != '\0' ? value : fallback;
}

bool isOffline() {
  const std::string value = variable("HF_HUB_OFFLINE", variable("TRANSFORMERS_OFFLINE", "0"));
  return std::string_view("1tTyY").find(value[0]) != std::string_view::npos || value == "on" || value == "ON";
}

/// Such a word is safe in a path and in a URL.
bool isWord(std::string_view text) {
  const auto isPlain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  return !text.empty() && text[0] != '.' && std::ranges::all_of(text, isPlain);
}

struct Repository {
  explicit Repository(const fs::path& model) {
    const std::string text = model.string().substr(kScheme.size());
    id = text.substr(0, text.find('@'));
    if (id.size() < text.size()) revision = text.substr(id.size() + 1);
    const std::string owner = id.substr(0, id.find('/'));
    const std::string name = id.substr(std::min(owner.size() + 1, id.size()));
    if (!isWord(owner) || !isWord(name) || !isWord(revision)) {
      throw InputError({model}, "a model on Hugging Face is named hf:OWNER/NAME, or hf:OWNER/NAME@REVISION.");
    }
    const std::string home =
        variable("HF_HOME", variable("XDG_CACHE_HOME", variable("HOME") + "/.cache") + "/huggingface");
    folder = fs::path(variable("HF_HUB_CACHE", home + "/hub")) / str("models--", owner, "--", name);
  }

  /// Returns nothing if the revision is not in the cache.
  fs::path snapshot() const {
    const std::string commit = exists(reference()) ? readFileStart(reference(), 64) : revision;
    const fs::path own = folder / "snapshots" / commit;
    return isWord(commit) && exists(own / "config.json") ? own : fs::path();
  }

  fs::path reference() const { return folder / "refs" / revision; }

  std::string id;
  std::string revision = "main";
  fs::path folder;
};

bool isRead(const std::string& file) {
  if (file.starts_with("model") && (file.ends_with(".safetensors") || file.ends_with(".safetensors.index.json")))
    return isWord(file);
  return std::ranges::count(std::array{"1_Pooling/config.json", "config.json", "modules.json",
                                       "preprocessor_config.json", "sentence_bert_config.json", "tokenizer.json"},
                            file) > 0;
}

void requireOk(int status, const fs::path& model) {
  if (status == kOk) return;
  if (status == 401 || status == 403 || status == 404) {
    throw InputError({model}, str("the hub has no such model that you may read (status ", status,
                                  "). Check the name, and for a private model set HF_TOKEN."));
  }
  throw IoError({model}, str("the hub answered with the status ", status, '.'));
}

}  // namespace

bool isHubName(const fs::path& model) { return model.native().starts_with(kScheme); }

fs::path cachedFolder(const fs::path& model) {
  const Repository repository(model);
  fs::path folder = repository.snapshot();
  if (!folder.empty()) return folder;
  throw InputError({model}, str("this model is not in ", repository.folder.parent_path(), ". ",
                                isOffline() ? "Unset HF_HUB_OFFLINE to fetch it."
                                            : str("`dl4cpp summary ", model, "` fetches it.")));
}

void download(const fs::path& model, const HttpGet& get, Observer& observer) {
  if (!isHubName(model) || isOffline()) return;
  const Repository repository(model);
  std::string endpoint = variable("HF_ENDPOINT", "https://huggingface.co");
  if (endpoint.ends_with('/')) endpoint.pop_back();
  const std::string token = variable("HF_TOKEN");

  std::string listing;
  const auto keep = [&](std::string_view piece) {
    listing += piece;
    if (listing.size() > kMaxJsonBytes) throw IoError({model}, "the hub's list of files is too long.");
  };
  try {
    requireOk(get({str(endpoint, "/api/models/", repository.id, "/revision/", repository.revision), token, "", keep}),
              model);
  } catch (const IoError& error) {
    if (repository.snapshot().empty()) throw;
    return observer.onWarning(str(error.what(), " The model in the cache is used."));
  }
  const Node about = parseJson(listing, {model.string()});
  const std::string& commit = about.at("sha").asString();
  if (!isWord(commit)) about.at("sha").expected("a commit");
  std::vector<std::string> files;
  for (const Node& sibling : about.at("siblings").items()) {
    if (isRead(sibling.at("rfilename").asString())) files.push_back(sibling.at("rfilename").asString());
  }
  if (std::ranges::none_of(files, [](const std::string& file) { return file.ends_with(".safetensors"); })) {
    throw UnsupportedError(
        {model}, "this model has no safetensors. A pickle can run any code as it is read, so dl4cpp fetches none.");
  }
  // The config comes last, since it marks the folder as whole.
  std::ranges::stable_partition(files, [](const std::string& file) { return file != "config.json"; });
  for (const std::string& file : files) {
    const fs::path target = repository.folder / "snapshots" / commit / file;
    if (exists(target)) continue;
    writeFileWith(target, [&](const fs::path& temporary) {
      std::ofstream stream(temporary, std::ios::binary);
      const auto write = [&](std::string_view piece) {
        if (!(stream << piece << std::flush))
          throw IoError({target}, "this file cannot be written. The disk may be full.");
      };
      const std::string title = file.ends_with(".safetensors") ? str(repository.id, '/', file) : "";
      requireOk(get({str(endpoint, '/', repository.id, "/resolve/", commit, '/', file), token, title, write}), model);
    });
  }
  if (repository.revision != commit && repository.snapshot().filename() != commit)
    writeFile(repository.reference(), commit);
}

}  // namespace dl4cpp::run
