#include "dl4cpp/eval/classification.h"
#include "metrics/arithmetic.h"
#include "metrics/rows.h"
#include "metrics/saving.h"

namespace dl4cpp::eval {

EvaluationBinary::EvaluationBinary(std::vector<std::string> labels, ClassificationOptions options)
    : ClassEvaluator(Reading::Labels, std::move(labels), options), counts_(names().size()) {}

double EvaluationBinary::accuracy() const {
  Counts pooled;
  for (const Counts& counts : counts_) pooled += counts;
  return pooled.accuracy();
}

double EvaluationBinary::exactMatch() const { return share(exactMatches_, numExamples()); }

void EvaluationBinary::add(const Row& row) {
  bool allRight = true;
  forEachAnswer(row, /*multiLabel=*/true, [&](int64_t label, double score, bool actual) {
    const bool predicted = score > options().threshold;
    counts_[label] += {.truePositives = actual && predicted,
                       .falsePositives = !actual && predicted,
                       .falseNegatives = actual && !predicted,
                       .trueNegatives = !actual && !predicted};
    if (actual == predicted) return;
    allRight = false;
    if (row.metadata) keep({sourceOf(row), row.step, label, actual, predicted, predicted ? score : 1 - score});
  });
  exactMatches_ += allRight;
}

void EvaluationBinary::addAll(const Evaluator& other) {
  const auto& from = static_cast<const EvaluationBinary&>(other);
  for (size_t i = 0; i < counts_.size(); ++i) counts_[i] += from.counts_[i];
  exactMatches_ += from.exactMatches_;
  for (const Mistake& mistake : from.mistakes()) keep(mistake);
}

Node EvaluationBinary::settings() const { return writeSettings("binary", options()); }

Node EvaluationBinary::save() const {
  std::string table;
  for (const Counts& c : counts_) pack(table, c.truePositives, c.falsePositives, c.falseNegatives, c.trueNegatives);
  return Node::map({{"labels", table}, {"exact_matches", exactMatches_}, {"mistakes", writeMistakes(mistakes())}});
}

void EvaluationBinary::load(const Node& counts) {
  Unpacker table(counts.at("labels"));
  const auto next = [&] { return table.count(numExamples()); };
  for (Counts& label : counts_) label = {next(), next(), next(), next()};
  exactMatches_ = readCount(counts.at("exact_matches"), numExamples());
  for (const Node& mistake : counts.at("mistakes").items()) keep(readMistake(mistake, 2, std::ssize(counts_)));
}

}  // namespace dl4cpp::eval
