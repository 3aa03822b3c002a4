#include "dl4cpp/core/fields.h"
#include "dl4cpp/core/internal/saved_json.h"
#include "dl4cpp/eval/report.h"

// A report's counts as JSON, so that processes which each saw a share of the examples can make one report.
namespace dl4cpp::eval {
namespace {

/// Each byte as two letters from `a` to `p`.
std::string lettersOf(const nd::Tensor& pixels) {
  std::string letters;
  for (const uint8_t byte : pixels.toVector<uint8_t>()) {
    letters += static_cast<char>('a' + (byte / 16));
    letters += static_cast<char>('a' + (byte % 16));
  }
  return letters;
}

nd::Tensor pixelsOf(const std::string& letters, const nd::Shape& shape) {
  std::vector<uint8_t> bytes;
  for (size_t i = 0; i + 1 < letters.size(); i += 2) bytes.push_back(((letters[i] - 'a') * 16) + letters[i + 1] - 'a');
  return nd::array(bytes, shape);
}

}  // namespace

std::string Report::counts() const {
  Node suites = Node::list();
  for (const EvaluationSuite& suite : outputs_) suites.push(suite.toJson());
  Node pictures = Node::list();
  for (const auto& [source, pixels] : pictures_) {
    pictures.push(Node::map({{"source", source}, {"shape", toNode(pixels.shape())}, {"pixels", lettersOf(pixels)}}));
  }
  Node rows = Node::map();
  for (const auto& [key, text] : rows_) rows.set(key, text);
  Node forecasts = Node::list();
  for (const auto& [output, forecast] : forecasts_) forecasts.push(Node::listOf(forecast.sums()));
  return toJsonLine(Node::map({{"examples", examples_},
                               {"forecasts", forecasts},
                               {"outputs", suites},
                               {"pictures", pictures},
                               {"rows", rows}}));
}

void Report::merge(std::string_view counts) {
  const Node other = parseSavedJson(counts);
  const auto& suites = other.at("outputs").items();
  if (suites.size() != outputs_.size()) throw InputError("evaluation: the reports are of different outputs");
  for (size_t i = 0; i < suites.size(); ++i) outputs_[i].merge(*Evaluator::fromJson(suites[i].asString()));
  size_t next = 0;
  for (auto& [output, forecast] : forecasts_) {
    forecast.merge(fromNode<std::vector<double>>(other.at("forecasts").items().at(next++)));
  }
  examples_ += other.at("examples").asInt();
  for (const Node& row : other.at("rows").entries()) rows_[row.key()] = row.asString();
  for (const Node& picture : other.at("pictures").items()) {
    pictures_[picture.at("source").asString()] =
        pixelsOf(picture.at("pixels").asString(), fromNode<nd::Shape>(picture.at("shape")));
  }
}

}  // namespace dl4cpp::eval
