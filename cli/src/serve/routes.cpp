#include "serve/routes.h"

#include <algorithm>

#include "dl4cpp/core/internal/stopwatch.h"
#include "serve/page.h"

namespace dl4cpp::cli {
namespace {

/// Removes `/PART` from the front of a path, and returns the part.
std::string_view takePart(std::string_view& path) {
  const std::string_view part = path.substr(0, path.find('/', 1));
  path.remove_prefix(part.size());
  return part.empty() ? part : part.substr(1);
}

ServedModel& modelNamed(std::string_view name, std::list<ServedModel>& models) {
  const auto found = std::ranges::find(models, name, &ServedModel::name);
  if (found != models.end()) return *found;
  std::vector<std::string> names;
  std::ranges::transform(models, std::back_inserter(names), &ServedModel::name);
  throw Refusal(404, unknownName("model", name.substr(0, 100), names));
}

Response recorded(const Request& request, ServedModel& model, const std::function<Response(Batcher&)>& answer) {
  if (request.method != "POST") throw Refusal(405, "this path takes a POST.");
  const Stopwatch clock;
  Response response;
  try {
    response = answer(*model.current());
  } catch (...) {
    response = responseToError();
  }
  model.record(response.status, clock.seconds());
  return response;
}

/// The page makes its forms from this.
Node listOf(const std::list<ServedModel>& models) {
  Node list = Node::list();
  for (const ServedModel& model : models) {
    const std::shared_ptr<Batcher> own = model.current();
    Node columns = Node::list();
    for (const data::Column& column : own->interface.columns)
      columns.push(Node::map({{"name", column.name},
                              {"kind", toNode(column.kind)},
                              {"categories", Node::listOf(column.categories)},
                              {"range", Node::listOf(column.range)}}));
    const data::Signature& signature = own->model.signature();
    list.push(Node::map({{"name", model.name},
                         {"takes", toNode(own->interface.takes)},
                         {"columns", columns},
                         {"needs_several_rows", signature.sequence || signature.window}}));
  }
  return list;
}

bool isHealthPath(std::string_view path) {
  return path == "/health" || path == "/v2/health/live" || path == "/v2/health/ready";
}

}  // namespace

bool isPublicPath(std::string_view path) { return path == "/" || isHealthPath(path); }

Response route(const Request& request, std::list<ServedModel>& models) {
  const auto predictBy = [&](ServedModel& model) {
    return recorded(request, model, [&](Batcher& own) { return predict(request, own); });
  };
  const auto got = [&](Response response) {
    if (request.method != "GET") throw Refusal(405, "this path takes a GET.");
    return response;
  };
  std::string_view path = request.path;
  if (path == "/predict") {
    if (models.size() > 1) throw Refusal(404, "there are several models, so post to /models/NAME/predict.");
    return predictBy(models.front());
  }
  if (path == "/") return got({kPage, "text/html; charset=utf-8"});
  if (isHealthPath(path)) return got({R"({"live":true,"ready":true})"});
  if (path == "/metrics") return got({ServedModel::metricsOf(models), "text/plain; version=0.0.4"});
  if (path == "/models") return got({toJsonLine(listOf(models))});
  if (path == "/openapi.json") return got({toJson(openApiOf(models))});
  if (path == "/v2") return got({R"({"name":"dl4cpp","version":")" DL4CPP_VERSION R"(","extensions":[]})"});

  const bool isProtocol = path.starts_with("/v2/");
  if (isProtocol) takePart(path);
  if (takePart(path) == "models") {
    ServedModel& model = modelNamed(takePart(path), models);
    if (!isProtocol && path == "/predict") return predictBy(model);
    // The one version is the file as it is now.
    if (path == "/versions/1" || path.starts_with("/versions/1/"))
      path.remove_prefix(std::string_view("/versions/1").size());
    if (isProtocol && path.empty()) return got({toJsonLine(metadataOf(model.name, *model.current()))});
    if (isProtocol && path == "/ready") return got({toJsonLine(Node::map({{"name", model.name}, {"ready", true}}))});
    if (isProtocol && path == "/infer")
      return recorded(request, model, [&](Batcher& own) { return infer(request, model.name, own); });
  }
  throw Refusal(404, "there is no such path. /openapi.json lists them.");
}

}  // namespace dl4cpp::cli
