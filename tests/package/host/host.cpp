// A program that uses the system's protobuf, OpenSSL, curl, HDF5 and TBB before, between and after calls of dl4cpp.
#include <curl/curl.h>
#include <dl4cpp/interop/tensorflow.h>
#include <dl4cpp/run/train.h>
#include <dlfcn.h>
#include <google/protobuf/wrappers.pb.h>
#include <hdf5.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/version.h>
#include <openssl/sha.h>
#include <openssl/x509.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <clocale>
#include <csignal>
#include <iostream>
#include <limits>
#include <sstream>

namespace {

using namespace dl4cpp;

#define EXPECT(condition) ((condition) ? void() : throw std::logic_error("failed: " #condition))

int hdf5Errors = 0;

herr_t countError(hid_t /*stack*/, void* /*context*/) { return ++hdf5Errors, 0; }

void useOwnLibraries(const std::filesystem::path& folder) {
  for (const char* symbol : {"H5open", "SHA256", "curl_easy_init", "TBB_runtime_version", "deflate"}) {
    Dl_info found{};
    EXPECT(dladdr(dlsym(RTLD_DEFAULT, symbol), &found) != 0);
    EXPECT(std::string_view(found.dli_fname).find("dl4cpp") == std::string_view::npos);
  }

  GOOGLE_PROTOBUF_VERIFY_VERSION;
  google::protobuf::Int32Value message;
  message.set_value(150);
  EXPECT(message.SerializeAsString() == "\x08\x96\x01" && message.DebugString() == "value: 150\n");

  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>("abc"), 3, digest.data());
  EXPECT(digest[0] == 0xba && digest[31] == 0xad);
  EXPECT(std::filesystem::is_directory(X509_get_default_cert_dir()));

  EXPECT(H5check() >= 0);
  const std::string file = folder / "host.h5";
  EXPECT(H5Fclose(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) >= 0);
  const int before = hdf5Errors;
  EXPECT(H5Fopen("absent.h5", H5F_ACC_RDONLY, H5P_DEFAULT) < 0 && hdf5Errors == before + 1);

  CURL* curl = curl_easy_init();
  curl_easy_setopt(curl, CURLOPT_URL, ("file://" + file).c_str());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, +[](char*, size_t, size_t count, void*) { return count; });
  EXPECT(curl_easy_perform(curl) == CURLE_OK && curl_version_info(CURLVERSION_NOW)->version_num == LIBCURL_VERSION_NUM);
  curl_easy_cleanup(curl);

  std::atomic<int> sum = 0;
  tbb::parallel_for(0, 100, [&](int i) { sum += i; });
  EXPECT(sum == 4950 && TBB_runtime_interface_version() == TBB_INTERFACE_VERSION);
}

/// This goes through dl4cpp's own YAML, TBB, HDF5, protobuf, ONNX and libzip.
void useDl4cpp(const std::filesystem::path& folder) {
  const run::Model trained = run::train(run::Config::read("configs/iris.yaml"), {}).model;
  const data::Rows rows{{{"sepal_length", 5.1}, {"sepal_width", 3.5}, {"petal_length", 1.4}, {"petal_width", 0.2}}};
  for (const char* name : {"model.h5", "model.onnx"}) {
    trained.save(folder / name);
    EXPECT(run::Model::open(folder / name).predict(rows)[0].label == "setosa");
  }
  nd::Graph::load("tests/interop/tensorflow/fixtures/mlp-saved-by-0.1.zip").save(folder / "graph.zip");
  EXPECT(nd::Graph::load(folder / "graph.zip").result({{"input", nd::ones({2, 4})}}).dim(1) == 3);

  tbb::parallel_for(
      0, 4, [](int) { EXPECT(nd::sum(nd::matmul(nd::ones({256, 256}), nd::ones({256, 256}))).item() == 1 << 24); });

  // Streams and exceptions cross the boundary.
  std::ostringstream text;
  text << nd::scalar(1.5) << 2;
  EXPECT(text.str().starts_with("1.5"));
  try {
    run::Model::open("configs/data/iris.csv");
    EXPECT(false);
  } catch (const InputError&) {
    EXPECT(std::uncaught_exceptions() == 0);
  }
}

std::string processState() {
  std::ostringstream state;
  for (int number = 1; number < SIGRTMIN; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    state << reinterpret_cast<void*>(action.sa_handler) << ' ';
  }
  for (char** variable = environ; *variable != nullptr; ++variable) state << *variable << ' ';
  const volatile float tiny = std::numeric_limits<float>::min();
  state << std::setlocale(LC_ALL, nullptr) << std::locale().name() << std::fegetround() << tiny / 2 << ' '
        << tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return state.str();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  H5Eset_auto2(H5E_DEFAULT, countError, nullptr);
  useOwnLibraries(argv[1]);
  const std::string before = processState();
  useDl4cpp(argv[1]);
  EXPECT(processState() == before);
  useOwnLibraries(argv[1]);
  useDl4cpp(argv[1]);
  std::cout << "The host and dl4cpp both work.\n";
}
