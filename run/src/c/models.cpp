#include <array>
#include <cstdlib>
#include <cstring>

#include "c/handles.h"
#include "dl4cpp/core/file.h"
#include "dl4cpp/run/json.h"
#include "dl4cpp/run/train.h"

using namespace dl4cpp;
using run::required;
using run::statusOfError;

namespace {

thread_local std::string lastError;

class Cancelled : public Error {
  using Error::Error;
};

char* copyOf(const std::string& text) {
  char* copy = new char[text.size() + 1];
  std::memcpy(copy, text.c_str(), text.size() + 1);
  return copy;
}

nd::ExecutionConfig executionOf(const dl4cpp_model* model) {
  return {.threads = std::min(required(model, "model")->threads.load(), nd::threadCount())};
}

dl4cpp_status predict(const dl4cpp_model* model, const data::Examples& examples, char** answers) {
  const nd::ExecutionScope scope(executionOf(model));
  required(answers, "answers");
  const data::Predictions predictions = model->model.predict(examples);
  *answers = copyOf(run::answersAsJson(predictions, 0, predictions.size()));
  return DL4CPP_OK;
}

run::Model::Names namesOf(size_t count, const char* const* given, run::Model::Names own, const char* noun) {
  if (given == nullptr && count > own.size())
    throw InputError(str("the model has the ", noun, ' ', own, ", and not ", count, '.'));
  own.resize(count);
  for (size_t i = 0; given != nullptr && i < count; ++i) own[i] = required(given[i], "names");
  return own;
}

struct Caller : run::Observer {
  void onStep(const nn::Step& /*step*/, const run::Progress& progress) override {
    const dl4cpp_progress own{progress.epochsDone, progress.epochs, progress.score};
    if (callback != nullptr && callback(&own, context) != 0) stop.request_stop();
  }

  dl4cpp_callback callback = nullptr;
  void* context = nullptr;
  std::stop_source stop;
};

}  // namespace

dl4cpp_status run::statusOfError() noexcept {
  const auto noted = [](dl4cpp_status status, const char* message) {
    try {
      lastError = message;
    } catch (const std::bad_alloc&) {
      lastError.clear();
    }
    return status;
  };
  try {
    throw;
  } catch (const Cancelled& error) {
    return noted(DL4CPP_CANCELLED, error.what());
  } catch (const Error& error) {
    // These are in the order of `Error::Kind`.
    constexpr std::array kStatuses{DL4CPP_FAILED, DL4CPP_BAD_INPUT, DL4CPP_UNSUPPORTED, DL4CPP_IO_ERROR,
                                   DL4CPP_NOT_FINITE};
    return noted(kStatuses[static_cast<size_t>(error.kind())], error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    return noted(DL4CPP_IO_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return noted(DL4CPP_OUT_OF_MEMORY, "out of memory.");
  } catch (const std::exception& error) {
    return noted(DL4CPP_FAILED, error.what());
  } catch (...) {
    return noted(DL4CPP_FAILED, "an unknown exception was thrown.");
  }
}

// NOLINTBEGIN(readability-identifier-naming)
int32_t dl4cpp_abi_version() { return DL4CPP_ABI_VERSION; }

const char* dl4cpp_last_error() { return lastError.c_str(); }

void dl4cpp_text_free(char* text) { delete[] text; }

dl4cpp_status dl4cpp_model_open(const char* path, dl4cpp_model** model) try {
  required(model, "model");
  *model = new dl4cpp_model{run::Model::open(required(path, "path"))};
  return DL4CPP_OK;
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_model_open_bytes(const void* bytes, size_t size, dl4cpp_model** model) try {
  // HDF5 opens only what has a name. In a folder of its own, the file can refer to no other.
  std::string folder = std::filesystem::temp_directory_path() / "dl4cpp-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) throw IoError({folder}, "cannot make this temporary folder.");
  const std::unique_ptr<char, void (*)(char*)> remover(folder.data(), [](char* path) {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  });
  writeFile(folder + "/<bytes>", {static_cast<const char*>(required(bytes, "bytes")), size});
  const dl4cpp_status status = dl4cpp_model_open((folder + "/<bytes>").c_str(), model);
  if (status != DL4CPP_OK && lastError.starts_with(folder)) lastError.erase(0, folder.size() + 1);
  return status;
} catch (...) {
  return statusOfError();
}

void dl4cpp_model_free(dl4cpp_model* model) { delete model; }

dl4cpp_status dl4cpp_model_set_threads(dl4cpp_model* model, int32_t threads) try {
  if (threads < 0) throw InputError(str("a model cannot have ", threads, " threads."));
  required(model, "model")->threads = threads;
  return DL4CPP_OK;
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_model_signature(const dl4cpp_model* model, char** json) try {
  required(json, "json");
  *json = copyOf(toJsonLine(toNode(required(model, "model")->model.signature())));
  return DL4CPP_OK;
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_predict_rows(const dl4cpp_model* model, const char* rows, char** answers) try {
  return predict(model, run::rowsFromJson(parseJson(required(rows, "rows"), {"<rows>"})), answers);
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_predict_image(const dl4cpp_model* model, const void* file_bytes, size_t size, char** answers) try {
  return predict(model, data::Image{.encoded = {static_cast<const char*>(required(file_bytes, "file_bytes")), size}},
                 answers);
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_predict_text(const dl4cpp_model* model, const char* text, char** answers) try {
  return predict(model, run::examplesFromText(required(model, "model")->model.signature(), required(text, "text")),
                 answers);
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_run(const dl4cpp_model* model, size_t input_count, const char* const* input_names,
                         dl4cpp_tensor* const* inputs, size_t output_count, const char* const* output_names,
                         dl4cpp_tensor** outputs) try {
  const nd::ExecutionScope scope(executionOf(model));
  required(outputs, "outputs");
  nd::NamedTensors feeds;
  for (size_t i = 0; const std::string& name : namesOf(input_count, input_names, model->model.inputs(), "inputs"))
    feeds[name] = required(required(inputs, "inputs")[i++], "inputs")->values;
  const run::Model::Names wanted = namesOf(output_count, output_names, model->model.outputs(), "outputs");
  const nd::NamedTensors results = model->model.run(feeds, wanted);
  std::vector<std::unique_ptr<dl4cpp_tensor>> handles;
  for (const std::string& name : wanted) handles.push_back(std::make_unique<dl4cpp_tensor>(results.at(name)));
  for (auto& handle : handles) *outputs++ = handle.release();
  return DL4CPP_OK;
} catch (...) {
  return statusOfError();
}

dl4cpp_status dl4cpp_train(const char* config, const char* folder, int32_t resume, dl4cpp_callback callback,
                           void* context, dl4cpp_model** model) try {
  Caller caller;
  caller.callback = callback;
  caller.context = context;
  run::TrainResult result =
      run::train(run::Config::read(required(config, "config")),
                 {folder != nullptr ? folder : "", resume != 0 ? run::IfExists::Resume : run::IfExists::Fail,
                  caller.stop.get_token(), &caller});
  if (!result.finished) throw Cancelled("the run was cancelled.");
  if (model != nullptr) *model = new dl4cpp_model{std::move(result.model)};
  return DL4CPP_OK;
} catch (...) {
  return statusOfError();
}
// NOLINTEND(readability-identifier-naming)
