#include <algorithm>
#include <cmath>
#include <map>

#include "pipeline/augment.h"
#include "pipeline/fit_normalizer.h"
#include "pipeline/imported.h"
#include "pipeline/labels.h"
#include "pipeline/restate.h"
#include "pipeline/sources.h"
#include "pipeline/splitter.h"
#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

using Use = OpenOptions::Use;

/// A held-out table is written like the training one, unless it says otherwise, and has the same label.
std::shared_ptr<const Source> likeTraining(const std::shared_ptr<const Source>& source, const Source& training) {
  const auto* own = dynamic_cast<const CsvSource*>(source.get());
  const auto* first = dynamic_cast<const CsvSource*>(&training);
  if (own == nullptr || first == nullptr) return source;
  if (!own->label.empty() && own->label != first->label) {
    throw InputError({.file = own->path, .name = "label"},
                     str("the label ", join(own->label), " is not the training source's. Leave `label` out ",
                         "here: every table is read by the columns of the first."));
  }
  auto table = std::make_shared<CsvSource>(*own);
  if (!table->stream && first->stream == true) table->stream = true;
  if (!table->delimiter) table->delimiter = first->delimiter;
  table->group = first->group;
  table->missingValues = first->missingValues;
  table->time.reset();
  return table;
}

void requireOneLabelEach(const Signature& signature, const ModelHints& model, const Place& source) {
  for (size_t i = 0; signature.window && i < signature.outputs.size(); ++i) {
    if (model.output(i, signature.outputs[i].name).sequence != true) continue;
    throw InputError(source,
                     "a window has one label, but the network gives an output at each step. End it in last_time_step "
                     "or global_pool, and output.");
  }
}

/// Whole amounts pass for class numbers when the loss is one for classes.
void warnOfManyClasses(const Signature& signature, int64_t examples, const DataPlace& source, Warnings& warnings) {
  constexpr int64_t kFewClasses = 20;
  for (const OutputSignature& output : signature.outputs) {
    const int64_t classes = std::ssize(output.classes);
    const bool oneEach = output.task == Task::Classification && !output.sequence && output.maskColors.empty();
    if (!oneEach || classes <= std::max(kFewClasses, examples / 2)) continue;
    warnings.add("classes", source.warning("there are ", classes, " classes for ", examples,
                                           " training examples. If the labels are amounts, use loss: mse."));
  }
}

/// Returns what an earlier training has left in the model's signature.
TrainingData trainedBefore(const OpenOptions& options) {
  return options.fitted ? options.fitted->signature().training.value_or(TrainingData()) : TrainingData();
}

/// Reads the sources of one config, and fits a signature on them unless the model has one from training.
class SplitsReader {
 public:
  SplitsReader(const DataConfig& config, const OpenOptions& options)
      : config_(config),
        options_(options),
        fits_(!options.fitted || !options.fitted->signature().training),
        source_{{config.train->location()}},
        before_(trainedBefore(options)),
        warnings_(options.warn),
        splitter_(config, before_.splitSeed.value_or(options.batching.seed), before_.examples, options.fold,
                  warnings_) {}

  Splits read() {
    LoadedSource training = fits_ ? fitTraining() : loadTraining();
    requireOneLabelEach(signature_, options_.model, source_.place);
    assign(training);
    loadHeldOut(Role::Validation, config_.validation);
    loadHeldOut(Role::Test, config_.test);
    takeSplits(training);
    if (fits_) finishFitting();
    signature_ = signature_.withPositive(config_.positive);
    if (options_.use != Use::Evaluate) splitter_.record(signature_.training.value());

    const auto compiled = compile(usable());
    if (config_.augment) requireAugmentable(*config_.augment, compiled->signature, training.channelsFirst);
    const Batching& batching = options_.batching;
    const auto batches = [&](Role role) {
      const Batching inOrder{.batchSize = batching.batchSize, .rank = batching.rank, .ranks = batching.ranks};
      return rebatchable(std::move(parts_[role].subset), compiled,
                         {role == Role::Train ? batching : inOrder, options_.dtype, parts_[role].channelsFirst,
                          role == Role::Train ? config_.augment : std::nullopt, parts_[role].trainedOn});
    };
    return {Preprocessing(compiled->stated), batches(Role::Train), batches(Role::Validation), batches(Role::Test)};
  }

 private:
  struct RawPart {
    std::unique_ptr<Subset> subset;
    bool channelsFirst = false;
    int64_t trainedOn = 0;
  };

  /// While it is fitted, `signature_` has its shapes as they are read, and only the facts that the data have shown.
  Signature usable() const { return (fits_ ? signature_.withDefaults() : signature_).withLayouts(options_.model); }

  ReadContext contextFor(Signature signature, Purpose purpose, Role role = Role::Train) {
    return {compile(std::move(signature)),
            purpose,
            &warnings_,
            &options_.model,
            {},
            options_.dtype,
            config_.normalize,
            role};
  }

  LoadedSource fitTraining() {
    const Signature known = options_.fitted ? readingOf(options_.fitted->signature(), *config_.train) : Signature();
    const TrainingSplit split{[this](ExampleKeys keys) { return splitter_.assign(std::move(keys)); },
                              splitter_.splitsOff(Role::Validation) || splitter_.splitsOff(Role::Test)};
    auto [signature, data] = fitSource(*config_.train, contextFor(known.withDefaults(), Purpose::Train), split);
    signature_ = std::move(signature);
    signature_.training.value().format = config_.train->typeName();
    if (options_.fitted) conformToImported(data);
    for (size_t i = 0; i < data.inputs.size(); ++i) {
      InputSignature& input = signature_.inputs.at(i);
      const ModelHints::Input hint = options_.model.input(i, input.name);
      input.shape =
          adaptShape(data.inputs[i].shape, data.channelsFirst ? toChannelsFirst(hint.shape, hint.layout) : hint.shape);
    }
    return data;
  }

  /// The features of a model that was trained elsewhere go on meaning what they did.
  void conformToImported(LoadedSource& training) {
    const Signature& known = options_.fitted->signature();
    requireInputFacts(known, config_, training);
    requireKnownOrder(signature_, known, *config_.train);
    std::optional<Signature> encoded = withEncodingsOf(known, signature_);
    if (!encoded) return;
    signature_ = std::move(*encoded);
    ReadContext context = contextFor(usable(), Purpose::Evaluate);
    training = loadSource(*config_.train, context);
  }

  LoadedSource loadTraining() {
    signature_ = options_.fitted->signature();
    for (OutputSignature& output : signature_.outputs) {
      if (options_.use == Use::Train) output.temperature.reset();  // It suited the parameters as they were.
    }
    if (options_.use != Use::Resume) {
      const auto fit = [&] {
        const Batching batching{.seed = before_.splitSeed.value_or(options_.batching.seed)};
        const OpenOptions fresh{.batching = batching, .dtype = options_.dtype, .model = options_.model};
        return open(config_, fresh).preprocessing.signature();
      };
      signature_ = restated(signature_, *config_.train, contextFor(usable(), Purpose::Evaluate), fit);
    }
    ReadContext context = contextFor(usable(), Purpose::Evaluate);
    LoadedSource data = loadSource(*config_.train, context);
    checkInputs(data, *context.compiled);
    return data;
  }

  /// A model that version 0.1 began keeps that version's split until it is trained anew.
  void assign(LoadedSource& training) {
    if (splitter_.isAssigned()) return;
    const SplitRule old = training.stream ? SplitRule::Spread : SplitRule::Shuffled;
    const bool anew = fits_ || options_.use == Use::Train;
    rule_ = anew ? SplitRule::Content : before_.splitRule.value_or(old);
    splitter_.assign(training.takeKeys(), rule_);
    if (anew || before_.splitRule || explainsModel(training)) return;
    // Whether the source was streamed then depended on the memory at hand.
    splitter_.assignByRule(old == SplitRule::Spread ? SplitRule::Shuffled : SplitRule::Spread);
    if (explainsModel(training)) return;
    if (options_.use == Use::Evaluate) {
      throw source_.error("the model was not trained on this split. Give the path of the data instead.");
    }
    splitter_.assignByRule(old);
  }

  /// Returns false if the training part has another size, or other statistics, than the one that the model had.
  bool explainsModel(const LoadedSource& training) {
    const auto subset = subsetOf(training, splitter_.select(Role::Train).included);
    if (subset->size() != options_.trainingExamples.value_or(subset->size())) return false;
    Signature asRead = usable();
    const auto compiled = compile(asRead);
    for (size_t i = 0; i < asRead.inputs.size(); ++i) {
      asRead.inputs[i].shape = compiled->readShape(i, training.channelsFirst);
    }
    const Normalizer fitted = fitNormalizer(config_, *subset, asRead, options_.model);
    const auto close = [](double a, double b) { return std::abs(a - b) <= 1e-9 * std::max(std::abs(a), 1.0); };
    const std::vector<double>& center = fitted.features().at(0).center;
    return center.empty() || std::ranges::equal(center, compiled->inputScaling(0).center, close);
  }

  void takeSplits(const LoadedSource& training) {
    const bool shuffles = options_.batching.shuffle && options_.use != Use::Evaluate && rule_ == SplitRule::Content;
    const auto blocks = training.stream && shuffles ? blocksOf(training.stream) : nullptr;
    for (const Role role : {Role::Train, Role::Validation, Role::Test}) {
      if (!splitter_.splitsOff(role)) continue;
      auto [included, trainedOn] = splitter_.select(role);
      warnOfTrained(trainedOn, std::ranges::count(included, true), source_, warnings_);
      parts_[role] = {subsetOf(training, std::move(included), blocks), training.channelsFirst, trainedOn};
    }
  }

  void loadHeldOut(Role role, const std::shared_ptr<const Source>& source) {
    if (!source || splitter_.splitsOff(role)) return;
    ReadContext context = contextFor(usable(), fits_ ? Purpose::HeldOut : Purpose::Evaluate, role);
    LoadedSource data = loadSource(*likeTraining(source, *config_.train), context);
    checkInputs(data, *context.compiled);
    auto [included, trainedOn] = splitter_.holdOut(data.takeKeys(), {{source->location()}});
    warnOfTrained(trainedOn, std::ssize(included), {{source->location()}}, warnings_);
    parts_[role] = {subsetOf(data, std::move(included)), data.channelsFirst, trainedOn};
    if (!fits_) return;
    for (size_t i = 0; i < context.newClasses.size(); ++i) {
      std::ranges::copy(context.newClasses[i].names, std::back_inserter(signature_.outputs[i].classes));
    }
    for (size_t i = 0; i < data.inputs.size(); ++i) {
      nd::Shape& shape = signature_.inputs.at(i).shape;
      if (differsInLength(data.inputs[i].shape, shape)) shape[1] = -1;
    }
  }

  void finishFitting() {
    Subset& training = *parts_[Role::Train].subset;
    finishOutputs(signature_.outputs, options_.model, source_);
    warnOfManyClasses(signature_, training.size(), source_, warnings_);
    setScalings(signature_, fitNormalizer(config_, training, signature_, options_.model));
    if (options_.fitted) keepMeaning(signature_, options_.fitted->signature());
  }

  const DataConfig& config_;
  const OpenOptions& options_;
  bool fits_;
  DataPlace source_;
  TrainingData before_;
  Warnings warnings_;
  Splitter splitter_;
  SplitRule rule_ = SplitRule::Content;
  Signature signature_;
  std::map<Role, RawPart> parts_;
};

}  // namespace

Splits open(const DataConfig& config, const OpenOptions& options) {
  validate(config);
  if (options.fold && (*options.fold < 0 || *options.fold >= config.folds.value_or(0))) {
    throw InputError({.name = "folds"}, str("there is no fold ", *options.fold, " among the config's `folds`."));
  }
  const Signature* known = options.fitted ? &options.fitted->signature() : nullptr;
  if (known != nullptr && !known->training) return SplitsReader(withFactsOf(*known, config), options).read();
  if (known == nullptr || !known->outputs.empty()) return SplitsReader(config, options).read();

  // The model's outputs were replaced. A first reading finds the new ones, and the second gives the warnings.
  const Splits fresh = open(config, {.batching = {.seed = known->training->splitSeed.value_or(options.batching.seed)},
                                     .dtype = options.dtype,
                                     .model = options.model,
                                     .fold = options.fold});
  OpenOptions again = options;
  again.fitted = Preprocessing(known->withOutputsOf(fresh.preprocessing.signature()));
  return SplitsReader(config, again).read();
}

}  // namespace dl4cpp::data
