#include <algorithm>
#include <array>

#include "pipeline/fit_normalizer.h"
#include "pipeline/labels.h"
#include "pipeline/sources.h"
#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

enum Role : uint8_t { Train, Validation, Test };

double shareOf(const std::shared_ptr<const Source>& source) {
  const auto* split = dynamic_cast<const SplitSource*>(source.get());
  return split != nullptr ? split->split : 0;
}

/// Deals the examples of the training source out to the three roles.
class Splitter {
 public:
  Splitter(const DataConfig& config, uint64_t seed)
      : shares_{1, shareOf(config.validation), shareOf(config.test)}, seed_(seed) {}

  bool splitsOff(Role role) const { return shares_[role] > 0; }

  TrainingSplit training() {
    return {[this](const IndexedExamples& examples) { return std::span<const int64_t>(dealt(examples)[Train]); },
            streamed(Train)};
  }

  /// Each role's subset can be taken once.
  std::unique_ptr<Subset> take(Role role, const LoadedSource& source) {
    if (source.stream) return subsetOf(source.stream, streamed(role));
    return subsetOf(source.examples, std::move(dealt(*source.examples)[role]));
  }

 private:
  using Indexes = std::array<std::vector<int64_t>, 3>;

  Indexes& dealt(const IndexedExamples& examples) {
    if (indexes_) return *indexes_;
    Indexes& indexes = indexes_.emplace();
    indexes[Train] = indexRange(0, examples.size());
    double rest = 1;
    // The test set comes first, so that it stays the same whatever the validation split is.
    for (const Role role : {Test, Validation}) {
      if (!splitsOff(role)) continue;
      const Generator random(seed_, Generator::Use::Split, role);
      indexes[role] = holdOut(indexes[Train], shares_[role] / rest, examples.strata(), random);
      rest -= shares_[role];
    }
    return indexes;
  }

  /// Steps of the golden ratio spread evenly over [0, 1), so every part of a file gives each role its share.
  std::function<bool(int64_t)> streamed(Role role) const {
    return [role, shares = shares_, offset = Generator(seed_, Generator::Use::Split).next()](int64_t position) {
      const double draw =
          static_cast<double>((offset + static_cast<uint64_t>(position) * 0x9e3779b97f4a7c15) >> 11) * 0x1p-53;
      return role == (draw < shares[Test] ? Test : draw < shares[Test] + shares[Validation] ? Validation : Train);
    };
  }

  std::array<double, 3> shares_;
  uint64_t seed_;
  std::optional<Indexes> indexes_;
};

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
  return table;
}

void requireImages(const Signature& signature, bool channelsFirst) {
  const auto isImage = [](const InputSignature& input) { return input.shape.size() == 3; };
  const auto image = std::ranges::find_if(signature.inputs, isImage);
  if (image == signature.inputs.end()) {
    throw InputError({.name = "augment"}, str("\"augment\" needs images, but examples have the shape ",
                                              signature.inputs.at(0).shape, ". Give the model a convolutional input."));
  }
  if (image->layout == Layout::ChannelsLast && !channelsFirst) {
    throw InputError({.name = "augment"}, "to augment arrays for this model, add `channels_last: true` to data.train.");
  }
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
    const bool oneEach = output.task == Task::Classification && !output.sequence;
    if (!oneEach || classes <= std::max(kFewClasses, examples / 2)) continue;
    warnings.add("classes", source.warning("there are ", classes, " classes for ", examples,
                                           " training examples. If the labels are amounts, use loss: mse."));
  }
}

/// Reads the sources of one config, and fits a signature on them unless the model has one from training.
class SplitsReader {
 public:
  SplitsReader(const DataConfig& config, const OpenOptions& options)
      : config_(config),
        options_(options),
        fits_(!options.fitted || !options.fitted->signature().training),
        source_{{config.train->location()}},
        splitter_(config, options.batching.seed),
        warnings_(options.warn) {}

  Splits read() {
    const LoadedSource training = fits_ ? fitTraining() : loadTraining();
    requireOneLabelEach(signature_, options_.model, source_.place);
    for (const Role role : {Train, Validation, Test}) {
      if (!splitter_.splitsOff(role)) continue;
      parts_[role] = {splitter_.take(role, training), training.channelsFirst};
      if (parts_[role].subset->size() > 0) continue;
      throw source_.error("there are too few examples: a split would leave one part empty.");
    }
    if (config_.validation && !splitter_.splitsOff(Validation)) loadHeldOut(Validation, config_.validation);
    if (config_.test && !splitter_.splitsOff(Test)) loadHeldOut(Test, config_.test);
    if (fits_) finishFitting();

    const auto compiled = compile(usable());
    if (config_.augment) requireImages(compiled->signature, training.channelsFirst);
    const Batching& batching = options_.batching;
    const auto batches = [&](Role role) {
      const Batching inOrder{.batchSize = batching.batchSize, .rank = batching.rank, .ranks = batching.ranks};
      return batchesOf(std::move(parts_[role].subset), compiled,
                       {role == Train ? batching : inOrder, options_.dtype, parts_[role].channelsFirst,
                        role == Train ? config_.augment : std::nullopt});
    };
    return {Preprocessing(compiled->stated), batches(Train), batches(Validation), batches(Test)};
  }

 private:
  struct RawPart {
    std::unique_ptr<Subset> subset;
    bool channelsFirst = false;
  };

  /// While it is fitted, `signature_` has its shapes as they are read, and only the facts that the data have shown.
  Signature usable() const { return (fits_ ? signature_.withDefaults() : signature_).withLayouts(options_.model); }

  ReadContext contextFor(Signature signature, Purpose purpose) {
    return {compile(std::move(signature)), purpose, &warnings_, &options_.model, {}, options_.dtype, config_.normalize};
  }

  LoadedSource fitTraining() {
    // Images must have the model's order of colours before their statistics are taken.
    Signature known;
    if (options_.fitted && !options_.fitted->signature().inputs.empty()) {
      known.inputs = {{.image = {.order = options_.fitted->signature().inputs[0].image.order}}};
    }
    auto [signature, data] =
        fitSource(*config_.train, contextFor(known.withDefaults(), Purpose::Train), splitter_.training());
    signature_ = std::move(signature);
    signature_.training.value().format = config_.train->typeName();
    for (size_t i = 0; i < data.inputs.size(); ++i) {
      InputSignature& input = signature_.inputs.at(i);
      const ModelHints::Input hint = options_.model.input(i, input.name);
      input.shape =
          adaptShape(data.inputs[i].shape, data.channelsFirst ? toChannelsFirst(hint.shape, hint.layout) : hint.shape);
    }
    return data;
  }

  LoadedSource loadTraining() {
    signature_ = options_.fitted->signature();
    ReadContext context = contextFor(usable(), Purpose::Evaluate);
    LoadedSource data = loadSource(*config_.train, context);
    checkInputs(data, *context.compiled);
    return data;
  }

  void loadHeldOut(Role role, const std::shared_ptr<const Source>& source) {
    ReadContext context = contextFor(usable(), fits_ ? Purpose::HeldOut : Purpose::Evaluate);
    LoadedSource data = loadSource(*likeTraining(source, *config_.train), context);
    checkInputs(data, *context.compiled);
    parts_[role] = {allOf(data), data.channelsFirst};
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
    Subset& training = *parts_[Train].subset;
    finishOutputs(signature_.outputs, options_.model, source_);
    warnOfManyClasses(signature_, training.size(), source_, warnings_);
    if (!options_.fitted || options_.fitted->normalizer().features().empty()) {
      setScalings(signature_, fitNormalizer(config_, training, signature_, options_.model));
    }
    if (options_.fitted) keepMeaning(options_.fitted->signature(), !options_.fitted->normalizer().features().empty());
  }

  /// The layers of a model that was trained elsewhere go on meaning what they did.
  void keepMeaning(const Signature& known, bool scalings) {
    for (size_t i = 0; i < std::min(known.inputs.size(), signature_.inputs.size()); ++i) {
      signature_.inputs[i].image.order = known.inputs[i].image.order;
      if (scalings) signature_.inputs[i].scaling = known.inputs[i].scaling;
    }
    for (size_t i = 0; i < std::min(known.outputs.size(), signature_.outputs.size()); ++i) {
      OutputSignature& output = signature_.outputs[i];
      if (scalings) output.scaling = known.outputs[i].scaling;
      if (output.task != known.outputs[i].task) continue;
      output.logits = known.outputs[i].logits;
      if (output.classes != known.outputs[i].classes) continue;
      output.positive = known.outputs[i].positive;
      output.threshold = known.outputs[i].threshold;
    }
  }

  const DataConfig& config_;
  const OpenOptions& options_;
  bool fits_;
  DataPlace source_;
  Splitter splitter_;
  Warnings warnings_;
  Signature signature_;
  std::array<RawPart, 3> parts_;
};

}  // namespace

Splits open(const DataConfig& config, const OpenOptions& options) {
  validate(config);
  const Signature* known = options.fitted ? &options.fitted->signature() : nullptr;
  if (known == nullptr || !known->training || !known->outputs.empty()) return SplitsReader(config, options).read();

  // The model's outputs were replaced. A first reading finds the new ones, and the second gives the warnings.
  const Splits fresh = open(config, {.batching = options.batching, .dtype = options.dtype, .model = options.model});
  OpenOptions again = options;
  again.fitted = Preprocessing(known->withOutputsOf(fresh.preprocessing.signature()));
  return SplitsReader(config, again).read();
}

}  // namespace dl4cpp::data
