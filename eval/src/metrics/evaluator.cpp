#include "dl4cpp/eval/evaluator.h"

#include <cmath>
#include <typeinfo>

#include "dl4cpp/core/internal/saved_json.h"
#include "metrics/batch.h"
#include "metrics/rows.h"
#include "metrics/saving.h"

namespace dl4cpp::eval {
namespace {

std::string prefix(const Row& row) {
  const std::string example = row.metadata ? toString(sourceOf(row)) : str("example ", row.example, " of the batch");
  return str("evaluation: ", example, row.step < 0 ? "" : str(", step ", row.step), ": ");
}

void checkNumbers(const Row& row, bool allowInfinity) {
  for (size_t i = 0; i < row.predictions.size(); ++i) {
    if (row.mask[i] == 0) continue;
    if (i < row.labels.size() && !std::isfinite(row.labels[i])) {
      throw InputError(str(prefix(row), "a label is ", row.labels[i], ". Mask the labels that are missing."));
    }
    if (std::isnan(row.predictions[i]) || (std::isinf(row.predictions[i]) && !allowInfinity)) {
      throw NumericError(str(prefix(row), "a prediction is ", row.predictions[i]));
    }
  }
}

void checkYesOrNo(const Row& row) {
  for (size_t i = 0; i < row.labels.size(); ++i) {
    if (row.mask[i] != 0 && std::abs(row.labels[i]) > 1) {
      throw InputError(str(prefix(row), "the label ", row.labels[i], " is neither 0 nor 1"));
    }
  }
}

std::vector<std::string> numbersAsNames(size_t count) {
  std::vector<std::string> names;
  for (size_t i = 0; i < count; ++i) names.push_back(str(i));
  return names;
}

}  // namespace

void checkClass(const Row& row) {
  if (std::ranges::count(row.mask, 0.0) > 0) {
    throw InputError(prefix(row) + "the mask leaves out only some of the classes. Mask whole examples or steps.");
  }
  const double label = row.labels[0];
  const double classes = row.predictions.size();
  if (row.labels.size() < row.predictions.size() && (label < 0 || label >= classes || label != std::floor(label))) {
    throw InputError(str(prefix(row), "the label ", label, " is not a class number from 0 to ", classes - 1));
  }
}

void Evaluator::eval(const nd::Tensor& labels, const nd::Tensor& predictions, const nd::Tensor& mask,
                     const data::Metadata& metadata) {
  const Batch batch(labels, predictions, mask, metadata);
  const bool classes = reading_ == Reading::Classes;
  const size_t count = std::max<int64_t>(batch.columns(), classes ? 2 : 1);
  if (!names_.empty() && count != names_.size()) {
    throw InputError(str("evaluation: predictions of shape ", predictions.shape(), " do not fit an evaluation of ",
                         names_.size(), classes ? " classes" : " columns"));
  }
  if (batch.hasClassNumbers() && !classes) {
    throw InputError(str("evaluation: labels of shape ", labels.shape(), " do not fit predictions of shape ",
                         predictions.shape(), ". Each column needs a label of its own."));
  }

  std::vector<Row> rows = batch.rows();
  for (const Row& row : rows) {
    checkNumbers(row, reading_ != Reading::Values);
    if (classes) checkClass(row);
    if (reading_ == Reading::Labels || (classes && batch.columns() == 1)) checkYesOrNo(row);
  }
  if (classes) std::erase_if(rows, marksNoClass);

  if (names_.empty()) setNames(numbersAsNames(count));
  for (const Row& row : rows) add(row);
  examples_ += std::ssize(rows);
}

void Evaluator::merge(const Evaluator& other) {
  if (&other == this) throw InputError("cannot merge an evaluation into itself");
  if (typeid(*this) != typeid(other) || settings() != other.settings()) {
    throw InputError(str("cannot merge evaluations that differ: ", settings(), " and ", other.settings()));
  }
  if (other.names_.empty()) return;
  if (names_.empty()) setNames(other.names_);
  if (names_ != other.names_) throw InputError(str("cannot merge evaluations of ", names_, " and of ", other.names_));
  addAll(other);
  examples_ += other.examples_;
}

bool Evaluator::operator==(const Evaluator& other) const {
  return typeid(*this) == typeid(other) && settings() == other.settings() && names_ == other.names_ &&
         examples_ == other.examples_ && countsEqual(other);
}

std::string Evaluator::toJson() const {
  Node node = settings();
  node.set("names", Node::listOf(names_));
  node.set("examples", examples_);
  node.set("counts", save());
  return dl4cpp::toJson(node);
}

std::unique_ptr<Evaluator> Evaluator::fromJson(std::string_view json) {
  const Node node = parseSavedJson(json, {"<evaluation>"});
  std::vector<std::string> names;
  for (const Node& name : node.at("names").items()) names.push_back(name.asString());
  auto evaluator = makeEvaluator(node);
  evaluator->setNames(names);
  evaluator->examples_ = readCount(node.at("examples"), names.empty() ? 0 : kMaxCounted);
  evaluator->load(node.at("counts"));
  return evaluator;
}

size_t Evaluator::checked(int64_t index) const {
  if (index < 0 || index >= std::ssize(names_)) {
    throw InputError(str("evaluation: there is no ", reading_ == Reading::Classes ? "class " : "column ", index,
                         " among ", names_.size()));
  }
  return index;
}

void Evaluator::setNames(const std::vector<std::string>& names) {
  names_ = names;
  resize(names_.size());
}

}  // namespace dl4cpp::eval
