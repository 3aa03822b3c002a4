#include "metrics/saving.h"

#include <charconv>
#include <cmath>

#include "dl4cpp/core/fields.h"
#include "dl4cpp/eval/suite.h"

namespace dl4cpp::eval {
namespace {

int64_t intOr(const Node& map, std::string_view key, int64_t absent) {
  const Node* value = map.find(key);
  return value ? value->asInt() : absent;
}

Node writePlace(const data::Provenance& source, int64_t step) {
  Node place = Node::map({{"file", source.file}});
  if (source.line != 0) place.set("line", source.line);
  if (source.index != -1) place.set("index", source.index);
  if (!source.sequence.empty()) place.set("sequence", source.sequence);
  if (step != -1) place.set("step", step);
  return place;
}

data::Provenance readSource(const Node& place) {
  const Node* sequence = place.find("sequence");
  return {place.at("file").asString(), intOr(place, "line", 0), intOr(place, "index", -1),
          sequence ? sequence->asString() : ""};
}

int64_t readStep(const Node& place) { return intOr(place, "step", -1); }

double readNumber(const Node& node) {
  if (std::isnan(node.asDouble())) node.expected("a number");
  return node.asDouble();
}

Undefined readUndefined(const Node& settings) {
  if (settings.at("omit_undefined").asBool()) return Undefined::Omit;
  const Node* absent = settings.find("omit_absent");
  return absent != nullptr && absent->asBool() ? Undefined::ZeroUnlessAbsent : Undefined::Zero;
}

ClassificationOptions readClassificationOptions(const Node& settings) {
  return {.topN = settings.at("top_n").asInt(),
          .threshold = settings.at("threshold").asDouble(),
          .undefined = readUndefined(settings),
          .maxMistakes = settings.at("most_mistakes").asInt(),
          .positive = intOr(settings, "positive", 1)};
}

template <class Kind, class Options>
std::unique_ptr<Evaluator> make(Options options) {
  return std::make_unique<Kind>(std::vector<std::string>(), options);
}

}  // namespace

double Unpacker::number() {
  double value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  if (error != std::errc() || std::isnan(value)) table_.fail("a number is missing from this table");
  rest_.remove_prefix(end - rest_.data());
  if (rest_.starts_with(' ')) rest_.remove_prefix(1);
  return value;
}

int64_t Unpacker::count(int64_t limit) {
  const double value = number();
  if (value < 0 || value > limit || value != std::floor(value)) {
    table_.fail(str("expected a whole number from 0 to ", limit, " in this table, but found ", value));
  }
  return static_cast<int64_t>(value);
}

int64_t readCount(const Node& node, int64_t limit) {
  const int64_t value = node.asInt();
  if (value < 0 || value > limit) node.expected(str("a whole number from 0 to ", limit));
  return value;
}

const std::vector<Node>& readItems(const Node& list, size_t count) {
  if (list.items().size() != count) list.fail(str("expected ", count, " items, but found ", list.size()));
  return list.items();
}

Node writeSettings(const char* type, const ClassificationOptions& options) {
  return Node::map({{"type", type},
                    {"top_n", options.topN},
                    {"threshold", options.threshold},
                    {"omit_undefined", options.undefined == Undefined::Omit},
                    {"omit_absent", options.undefined != Undefined::Zero},
                    {"most_mistakes", options.maxMistakes},
                    {"positive", options.positive}});
}

Node writeMistakes(const std::vector<Mistake>& mistakes) {
  Node list = Node::list();
  for (const Mistake& mistake : mistakes) {
    Node node = writePlace(mistake.source, mistake.step);
    if (mistake.label != -1) node.set("label", mistake.label);
    node.set("actual", mistake.actual);
    node.set("predicted", mistake.predicted);
    node.set("confidence", mistake.confidence);
    list.push(std::move(node));
  }
  return list;
}

Mistake readMistake(const Node& node, int64_t classes, int64_t labels) {
  return {.source = readSource(node),
          .step = readStep(node),
          .label = labels == 0 ? -1 : readCount(node.at("label"), labels - 1),
          .actual = readCount(node.at("actual"), classes - 1),
          .predicted = readCount(node.at("predicted"), classes - 1),
          .confidence = readNumber(node.at("confidence"))};
}

Node writeResiduals(const std::vector<Residual>& residuals) {
  Node list = Node::list();
  for (const Residual& residual : residuals) {
    Node node = writePlace(residual.source, residual.step);
    node.set("actual", residual.actual);
    node.set("predicted", residual.predicted);
    list.push(std::move(node));
  }
  return list;
}

Residual readResidual(const Node& node) {
  return {readSource(node), readStep(node), readNumber(node.at("actual")), readNumber(node.at("predicted"))};
}

std::unique_ptr<Evaluator> makeEvaluator(const Node& settings) {
  const std::string& type = settings.at("type").asString();
  const auto integer = [&](const char* key) { return settings.at(key).asInt(); };
  const auto multiLabel = [&] { return settings.at("multi_label").asBool(); };
  const int64_t positive = intOr(settings, "positive", 1);
  if (type == "classification") return make<Evaluation>(readClassificationOptions(settings));
  if (type == "binary") return make<EvaluationBinary>(readClassificationOptions(settings));
  if (type == "roc") return make<ROC>(RocOptions{multiLabel(), integer("most_scores"), positive});
  if (type == "calibration") return make<EvaluationCalibration>(CalibrationOptions{multiLabel(), integer("bins")});
  if (type == "regression") {
    return make<RegressionEvaluation>(RegressionOptions{integer("most_mistakes"), integer("sample_size")});
  }
  if (type == "suite") {
    Decision decision{.positive = positive};
    if (const Node* threshold = settings.find("threshold")) decision.threshold = threshold->asDouble();
    return std::make_unique<EvaluationSuite>(fromNode<data::Task>(settings.at("task")), std::vector<std::string>(),
                                             decision);
  }
  settings.at("type").fail(
      unknownName("evaluation", type, {"classification", "binary", "roc", "calibration", "regression", "suite"}));
}

}  // namespace dl4cpp::eval
