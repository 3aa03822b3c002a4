#include <algorithm>
#include <array>

#include "pipeline/fit_normalizer.h"
#include "pipeline/labels.h"
#include "pipeline/sources.h"

namespace dl4cpp::data {
namespace {

enum Role : uint8_t { Train, Validation, Test };

/// For each role.
using Shares = std::array<double, 3>;
using Feeds = std::array<std::unique_ptr<Feed>, 3>;

double shareOf(const std::shared_ptr<const Source>& source) {
  const auto* split = dynamic_cast<const SplitSource*>(source.get());
  return split != nullptr ? split->split : 0;
}

/// Steps of the golden ratio spread evenly over [0, 1), so every stretch of a file gives each role its share.
std::function<bool(int64_t)> streamedRole(Role role, const Shares& shares, uint64_t seed) {
  return [=, offset = Generator(seed, Generator::Use::Split).next()](int64_t position) {
    const double draw =
        static_cast<double>((offset + static_cast<uint64_t>(position) * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
    return role == (draw < shares[Test] ? Test : draw < shares[Test] + shares[Validation] ? Validation : Train);
  };
}

/// Opens the training source, splits it, and fits the schema if that is the opening's purpose.
Feeds openTraining(const Source& source, const Shares& shares, uint64_t seed, Opening& opening) {
  opening.trainsOn = streamedRole(Train, shares, seed);
  const Opened opened = openSource(source, opening);
  Feeds feeds;
  if (opened.stream) {
    for (const Role role : {Train, Validation, Test}) {
      if (shares[role] > 0) feeds[role] = feedOf(opened.stream, streamedRole(role, shares, seed));
    }
    return feeds;
  }
  std::vector<int64_t> rest = indexRange(0, opened.examples->size());
  double restShare = 1;
  // The test set comes first, so that it stays the same whatever the validation split is.
  for (const Role role : {Test, Validation}) {
    if (shares[role] == 0) continue;
    const Generator random(seed, Generator::Use::Split, role);
    feeds[role] = feedOf(opened.examples, holdOut(rest, shares[role] / restShare, opened.examples->strata(), random));
    restShare -= shares[role];
  }
  if (opening.purpose == Purpose::Train) opened.examples->fit(rest, opening);
  feeds[Train] = feedOf(opened.examples, std::move(rest));
  return feeds;
}

/// A held-out table is written like the training one, unless it says otherwise, and has the same label.
std::shared_ptr<const Source> likeTraining(const std::shared_ptr<const Source>& source, const Source& training) {
  const auto* own = dynamic_cast<const CsvSource*>(source.get());
  const auto* first = dynamic_cast<const CsvSource*>(&training);
  if (own == nullptr || first == nullptr) return source;
  if (!own->label.empty() && own->label != first->label) {
    throw InputError(str(own->path, ": the label ", join(own->label),
                         " is not the training source's. Leave `label` out ",
                         "here: every table is read by the columns of the first."));
  }
  auto table = std::make_shared<CsvSource>(*own);
  if (!table->stream && first->stream == true) table->stream = true;
  if (!table->delimiter) table->delimiter = first->delimiter;
  return table;
}

void requireImages(const Schema& schema) {
  if (std::ranges::any_of(schema.inputs, [](const InputInfo& input) { return input.shape.size() == 3; })) return;
  throw InputError(str("\"augment\" needs images, but examples have the shape ", schema.inputs[0].shape,
                       ". Give the model a convolutional input."));
}

/// Whole amounts pass for class numbers when the loss is one for classes.
void doubtClasses(int64_t examples, const std::string& source, Opening& opening) {
  constexpr int64_t kFewClasses = 20;
  for (const OutputInfo& output : opening.schema->outputs) {
    const int64_t classes = std::ssize(output.names);
    if (output.task != Task::Classification || output.sequence || classes <= std::max(kFewClasses, examples / 2))
      continue;
    opening.warn("classes", str(source, ": there are ", classes, " classes for ", examples,
                                " training examples. If the labels are amounts, use loss: mse."));
  }
}

}  // namespace

Splits open(const DataConfig& config, const OpenOptions& options) {
  validate(config);
  // Of a model that was trained elsewhere, only the normalizer is worth keeping.
  const bool refit = !options.fitted || options.fitted->schema_->format.empty();
  const auto schema = std::make_shared<Schema>(refit ? Schema() : *options.fitted->schema_);
  Opening opening(schema, refit ? Purpose::Train : Purpose::Evaluate, options.model, options.warn);
  if (refit) schema->format = config.train->typeName();

  const Shares shares{1, shareOf(config.validation), shareOf(config.test)};
  Feeds feeds = openTraining(*config.train, shares, options.batching.seed, opening);
  for (const std::unique_ptr<Feed>& feed : feeds) {
    if (feed && feed->size() == 0) {
      throw InputError(str(nameOf(*config.train), ": there are too few examples: a split would leave one part empty."));
    }
  }
  for (const auto& [role, source] : {std::pair(Validation, config.validation), std::pair(Test, config.test)}) {
    if (!source || shares[role] > 0) continue;
    Opening heldOut(schema, refit ? Purpose::HeldOut : Purpose::Evaluate, options.model, options.warn);
    feeds[role] = openWhole(*likeTraining(source, *config.train), heldOut);
  }

  if (refit) {
    finishOutputs(opening, nameOf(*config.train));
    doubtClasses(feeds[Train]->size(), nameOf(*config.train), opening);
    const bool inherited = options.fitted && !options.fitted->normalizer().features().empty();
    schema->normalizer = inherited ? options.fitted->normalizer() : fitNormalizer(config, *feeds[Train], opening);
  }
  if (config.augment) requireImages(*schema);

  const Batching& batching = options.batching;
  const Serving inOrder{{.batchSize = batching.batchSize, .rank = batching.rank, .ranks = batching.ranks},
                        options.dtype};
  return {Preprocessing(schema), serve(std::move(feeds[Train]), schema, {batching, options.dtype, config.augment}),
          serve(std::move(feeds[Validation]), schema, inOrder), serve(std::move(feeds[Test]), schema, inOrder)};
}

}  // namespace dl4cpp::data
