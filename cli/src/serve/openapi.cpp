#include "serve/routes.h"

namespace dl4cpp::cli {
namespace {

constexpr const char* kFixedPart = R"yaml(
openapi: 3.1.0
info: {title: dl4cpp, version: ")yaml" DL4CPP_VERSION R"yaml("}
security: [{}, {token: []}]
components:
  securitySchemes: {token: {type: http, scheme: bearer}}
  responses:
    refusal:
      description: The request is refused.
      content:
        application/json:
          schema: {type: object, properties: {error: {type: string}, row: {type: integer}, line: {type: integer},
                                              column: {type: string}}}
paths:
  /health: {get: {responses: {"200": {description: The server is ready.}}}}
  /metrics: {get: {responses: {"200": {description: Metrics in Prometheus's text format.}}}}
  /models: {get: {responses: {"200": {description: The models and what each takes.}}}}
)yaml";

Node objectOf(Node properties) { return Node::map({{"type", "object"}, {"properties", std::move(properties)}}); }
Node arrayOf(Node items) { return Node::map({{"type", "array"}, {"items", std::move(items)}}); }
Node contentOf(Node schema) { return Node::map({{"schema", std::move(schema)}}); }

Node bodiesOf(const Interface& interface) {
  const Node text = contentOf(Node::map({{"type", "string"}}));
  if (interface.takes == Interface::Takes::Images) return Node::map({{"image/*", Node::map()}});
  if (interface.takes == Interface::Takes::Text) return Node::map({{"text/plain", text}});
  if (interface.takes == Interface::Takes::Arrays)
    return Node::map({{"application/x-npy", Node::map()}, {"text/csv", text}});
  Node row = objectOf(Node::map());
  Node required = Node::list();
  for (const data::Column& column : interface.columns) {
    Node& cell =
        row.find("properties")
            ->set(column.name, Node::map({{"type", Node::list({column.isNumber() ? "number" : "string", "null"})}}));
    if (column.isCategory()) cell.set("examples", Node::listOf(column.categories));
    required.push(column.name);
  }
  row.set("required", required);
  return Node::map({{"application/json", contentOf(arrayOf(row))}, {"text/csv", text}});
}

}  // namespace

Node openApiOf(const std::list<ServedModel>& models) {
  Node whole = parseYaml(kFixedPart);
  for (const ServedModel& model : models) {
    const std::shared_ptr<Batcher> own = model.current();
    Node keys = Node::map();
    const bool givesMasks =
        !own->model.signature().outputs.empty() && !own->model.signature().outputs[0].maskColors.empty();
    for (const auto& [key, isText] : own->interface.answers)
      keys.append(key, Node::map({{"type", isText ? "string" : givesMasks ? "array" : "number"}}));
    const Node answers = contentOf(objectOf(Node::map({{"predictions", arrayOf(objectOf(keys))}})));
    const Node responses = Node::map({{"200", Node::map({{"description", "The answers, in order."},
                                                         {"content", Node::map({{"application/json", answers}})}})},
                                      {"default", Node::map({{"$ref", "#/components/responses/refusal"}})}});
    const Node body = Node::map({{"required", true}, {"content", bodiesOf(own->interface)}});
    whole.find("paths")->set(str("/models/", model.name, "/predict"),
                             Node::map({{"post", Node::map({{"operationId", "predict_" + model.name},
                                                            {"requestBody", body},
                                                            {"responses", responses}})}}));
  }
  return whole;
}

}  // namespace dl4cpp::cli
