#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "arrays/array_group.h"
#include "pipeline/labels.h"
#include "sets/arrays.h"
#include "signature/layouts.h"

namespace dl4cpp::data {
namespace {

constexpr double kChunkBytes = 1 << 22;

class ArrayExamples : public IndexedExamples {
 public:
  ArrayExamples(MultiDataSet set, bool classes) : set_(std::move(set)), classes_(classes) {}

  int64_t size() const override { return set_.numExamples(); }
  MultiDataSet get(std::span<const int64_t> examples) const override { return set_.get(examples); }
  Strata strata() const override { return classes_ ? Strata{classNumbers(set_.labels[0])} : Strata{}; }

 private:
  MultiDataSet set_;
  bool classes_;
};

/// Calls `visit(index, value)` for each element that `mask` shows.
template <class Visit>
void forEachVisible(const nd::Tensor& array, const nd::Tensor& mask, Visit visit) {
  const nd::Tensor values = array.castTo(nd::DataType::Float64);
  const nd::Tensor visible = visibleElements(array, mask);
  const double* value = values.data<double>();
  const bool* shown = visible.defined() ? visible.data<bool>() : nullptr;
  for (int64_t i = 0, size = values.size(); i < size; ++i) {
    if (shown == nullptr || shown[i]) visit(i, value[i]);
  }
}

void addEvidence(const nd::Tensor& labels, const nd::Tensor& mask, LabelEvidence& evidence) {
  if (labels.dtype() == nd::DataType::String) {
    evidence.text = true;
    for (std::string& name : labels.toVector<std::string>()) evidence.names.insert(std::move(name));
    return;
  }
  if (evidence.count == 0) evidence = {.columns = labels.dim(1), .oneHot = labels.dim(1) > 1};
  const int64_t steps = labels.size() / labels.dim(0) / labels.dim(1);
  std::vector<int64_t> surplus(labels.dim(0) *
                               steps);  // This counts the ones in each row, less 1 / columns for each element.
  forEachVisible(labels, mask, [&](int64_t i, double value) {
    evidence.add(value);
    if (evidence.columns > 1)
      surplus[i / (steps * evidence.columns) * steps + i % steps] += value == 1 ? evidence.columns - 1 : -1;
  });
  evidence.oneHot = evidence.oneHot && evidence.binary && std::ranges::count(surplus, 0) == std::ssize(surplus);
  evidence.multiHot = evidence.multiHot || std::ranges::any_of(surplus, [](int64_t ones) { return ones > 0; });
}

std::string className(double label) { return std::abs(label) < 1e18 ? str(static_cast<int64_t>(label)) : str(label); }

OutputSignature describeOutput(const LabelEvidence& evidence, const ArraySource& source, const ModelHints::Output& hint,
                               const DataPlace& from) {
  const std::optional<Task> named =
      source.classes.empty() || evidence.columns > 1 ? std::nullopt : std::optional(Task::Classification);
  OutputSignature output{.task = chooseTask(evidence, source.task ? source.task : named, hint, from)};
  if (output.task != Task::Classification || evidence.columns > 1) {
    output.classes = source.classes.empty() ? numberedNames(evidence.columns) : source.classes;
    if (std::ssize(output.classes) == evidence.columns) return output;
    throw from.error("the labels have ", evidence.columns, " columns, but ", output.classes.size(),
                     " classes are listed.");
  }
  if (evidence.distinct.size() + evidence.names.size() > kMaxClasses) throw from.error(tooManyClasses());
  std::vector<std::string> found(evidence.names.begin(), evidence.names.end());
  for (const double label : evidence.distinct) found.push_back(className(label));
  output.classes = chooseClasses(std::move(found), source.classes, hint);
  return output;
}

/// Returns the outputs that all the labels of a `pass` imply.
std::vector<OutputSignature> learnOutputs(const ArrayGroup& group, const Stream::Pass& pass, const ArraySource& source,
                                          const ReadContext& context) {
  std::vector<LabelEvidence> evidence(group.parts().labels.size());
  std::vector<bool> sequence(evidence.size());
  for (MultiDataSet set = pass(); !set.features.empty(); set = pass()) {
    for (size_t i = 0; i < evidence.size(); ++i) {
      addEvidence(set.labels[i], set.labelsMask(i), evidence[i]);
      sequence[i] = set.labels[i].rank() == 3;
    }
  }
  std::vector<OutputSignature> outputs;
  for (size_t i = 0; i < evidence.size(); ++i) {
    outputs.push_back(describeOutput(evidence[i], source, context.outputHint(i), group.parts().labels[i].from));
    outputs.back().sequence = sequence[i];
  }
  return outputs;
}

nd::Tensor toClassNumbers(const MultiDataSet& set, size_t output, const StoredArray& stored, ReadContext& context) {
  const nd::Tensor& labels = set.labels[output];
  const nd::Tensor numbers = nd::zeros(labels.shape(), nd::DataType::Int32);
  auto* number = numbers.data<int32_t>();
  const auto placeOf = [&](int64_t i) {
    DataPlace place = stored.from;
    place.example = set.metadata[i / (labels.size() / labels.dim(0))].index;
    return place;
  };
  if (labels.dtype() == nd::DataType::String) {
    for (int64_t i = 0; i < labels.size(); ++i) {
      const auto place = [&] { return placeOf(i); };
      number[i] = classNumber(labels.data<std::string>()[i], output, /*numbered=*/false, context, place);
    }
    return numbers;
  }
  std::unordered_map<double, int32_t> known;
  forEachVisible(labels, set.labelsMask(output), [&](int64_t i, double label) {
    const auto [entry, isNew] = known.try_emplace(label);
    if (isNew) {
      const auto place = [&] { return placeOf(i); };
      if (label != std::floor(label)) throw place().error("the label ", label, " is not a class number.");
      entry->second = classNumber(className(label), output, /*numbered=*/true, context, place);
    }
    number[i] = entry->second;
  });
  return numbers;
}

/// Returns the shapes of the features. Throws for arrays that would suit the model if their channels came first.
std::vector<LoadedSource::Input> inputsOf(const MultiDataSet& set, const ArrayGroup& group,
                                          const ReadContext& context) {
  std::vector<LoadedSource::Input> inputs;
  for (size_t i = 0; i < set.features.size(); ++i) {
    const auto& [shape, from] =
        inputs.emplace_back(LoadedSource::Input{exampleShape(set.features[i]), group.parts().features[i].from});
    const ModelHints::Input hint = context.inputHint(i);
    const bool channelsFirst = group.movesChannels() || trainedChannelsFirst(context.signature());
    const nd::Shape wanted = channelsFirst ? toChannelsFirst(hint.shape, hint.layout) : hint.shape;
    if (adaptShape(shape, wanted) == wanted || toChannelsFirst(shape, Layout::ChannelsLast) != wanted) continue;
    throw from.error("examples have the shape ", shape, ", but the model takes ", wanted,
                     ". If the last axis holds the channels, set channels_last: true.");
  }
  return inputs;
}

/// Throws for what look like images with their channels last, unless the source or the model says how to take them.
void requireChannelAxis(const ArraySource& source, const ArrayGroup& group, const ReadContext& context) {
  const auto suitsChannels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  for (size_t i = 0; !source.channelsLast.has_value() && i < group.parts().features.size(); ++i) {
    const StoredArray& array = group.parts().features[i];
    const ModelHints::Input hint = context.inputHint(i);
    if (array.shape.size() < 4 || !hint.shape.empty() || hint.layout == Layout::ChannelsLast) continue;
    if (!suitsChannels(array.shape.back()) || suitsChannels(array.shape[1])) continue;
    throw array.from.error("an array of shape ", array.shape, " may hold images with their channels last. Set ",
                           "`channels_last: true` if it does, or `channels_last: false` if it has ", array.shape[1],
                           " channels.");
  }
}

/// Checks the labels against the signature, and numbers their classes.
MultiDataSet conform(MultiDataSet set, const StoredParts& parts, ReadContext& context) {
  for (size_t i = 0; i < set.labels.size(); ++i) {
    const OutputSignature& output = context.compiled->output(i);
    const int64_t columns = set.labels[i].dim(1);
    const int64_t wanted = output.classNumbers ? 1 : output.size;
    if (output.task == Task::Classification && columns == 1) {
      set.labels[i] = toClassNumbers(set, i, parts.labels[i], context);
    } else if (set.labels[i].dtype() == nd::DataType::String) {
      throw parts.labels[i].from.error("the labels are text, but the model does not predict one class.");
    } else if (columns != wanted && wanted > 0) {
      throw parts.labels[i].from.error("the labels have ", columns, " columns, but the model takes ", wanted, ".");
    }
  }
  return set;
}

/// The arrays of a source, which are read once if they fit in memory, and otherwise a chunk at a time for each pass.
class ArrayData {
 public:
  ArrayData(const ArraySource& source, const ReadContext& context)
      : source_(source), group_(std::make_shared<const ArrayGroup>(source, context)) {
    const double exampleBytes = std::max(1.0, group_->bytes() / static_cast<double>(group_->size()));
    chunkSize_ = static_cast<int64_t>(std::clamp(kChunkBytes / exampleBytes, 1.0, 8192.0));
    if (!shouldStream(source, group_->bytes(), group_->parts().features[0].from)) {
      whole_ = group_->start(group_->size())();
    }
  }

  const ArrayGroup& group() const { return *group_; }

  std::vector<OutputSignature> outputs(const ReadContext& context) const {
    const Stream::Pass pass =
        whole_ ? [rest = *whole_]() mutable { return std::exchange(rest, {}); } : group_->start(chunkSize_);
    return learnOutputs(*group_, pass, source_, context);
  }

  LoadedSource load(ReadContext& context) const {
    LoadedSource loaded{.channelsFirst = group_->movesChannels()};
    const bool classes = context.hasLabels() && context.compiled->output(0).task == Task::Classification;
    if (whole_) {
      loaded.inputs = inputsOf(*whole_, *group_, context);
      loaded.examples = std::make_shared<ArrayExamples>(conform(*whole_, group_->parts(), context), classes);
      return loaded;
    }
    ExampleKeys& keys = loaded.keys.emplace();
    const Stream::Pass check = group_->start(chunkSize_);
    for (MultiDataSet set = check(); !set.features.empty(); set = check()) {
      if (loaded.inputs.empty()) loaded.inputs = inputsOf(set, *group_, context);
      set = conform(set, group_->parts(), context);
      if (context.hasLabels()) keys.fingerprints.add(set);
      if (classes) std::ranges::copy(classNumbers(set.labels[0]), std::back_inserter(keys.strata.groups));
    }
    const auto start = [group = group_, size = chunkSize_, detached = context.detached()]() -> Stream::Pass {
      return [group, pass = group->start(size), own = ReadContext(detached)]() mutable {
        return conform(pass(), group->parts(), own);
      };
    };
    // HDF5 may be built without locks, and checkpoints are written with it meanwhile.
    const bool mayPrefetch = source_.format != ArrayFormat::Hdf5;
    Stream stream{group_->size(), start, source_.shuffleBuffer, group_->files(), mayPrefetch};
    if (group_->isSeekable()) {
      stream.read = [group = group_, detached = context.detached()](int64_t first, int64_t count) {
        ReadContext own = detached;
        return conform(group->start(count, first)(), group->parts(), own);
      };
    }
    loaded.stream = std::make_shared<Stream>(std::move(stream));
    return loaded;
  }

 private:
  const ArraySource& source_;
  std::shared_ptr<const ArrayGroup> group_;
  int64_t chunkSize_;
  std::optional<MultiDataSet> whole_;
};

}  // namespace

FittedSource fitArrays(const ArraySource& source, const ReadContext& context) {
  const ArrayData data(source, context);
  requireChannelAxis(source, data.group(), context);
  const Signature signature{
      .inputs = std::vector<InputSignature>(data.group().parts().features.size()),
      .outputs = data.outputs(context),
      .training = TrainingData{.channelsLast = source.channelsLast == true, .arrays = data.group().names()}};
  ReadContext fitted = context.with(signature);
  return {signature, data.load(fitted)};
}

LoadedSource loadArrays(const ArraySource& source, ReadContext& context) {
  return ArrayData(source, context).load(context);
}

std::vector<OutputSignature> outputsOf(const ArraySource& source, const ReadContext& context) {
  return ArrayData(source, context).outputs(context);
}

}  // namespace dl4cpp::data
