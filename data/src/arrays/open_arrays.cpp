#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "arrays/array_group.h"
#include "pipeline/examples.h"
#include "pipeline/labels.h"
#include "sets/arrays.h"

namespace dl4cpp::data {
namespace {

constexpr double kChunkBytes = 1 << 22;

class ArrayExamples : public Examples {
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
  std::vector<int64_t> surplus(labels.dim(0) * steps);  // The ones in each row, less 1 / columns for each element.
  forEachVisible(labels, mask, [&](int64_t i, double value) {
    evidence.add(value);
    if (evidence.columns > 1)
      surplus[i / (steps * evidence.columns) * steps + i % steps] += value == 1 ? evidence.columns - 1 : -1;
  });
  evidence.oneHot = evidence.oneHot && evidence.binary && std::ranges::count(surplus, 0) == std::ssize(surplus);
  evidence.multiHot = evidence.multiHot || std::ranges::any_of(surplus, [](int64_t ones) { return ones > 0; });
}

std::string className(double label) { return std::abs(label) < 1e18 ? str(static_cast<int64_t>(label)) : str(label); }

OutputInfo describeOutput(const LabelEvidence& evidence, const ArraySource& source, const ModelHints::Output& hint,
                          const std::string& name) {
  const std::optional<Task> named =
      source.classes.empty() || evidence.columns > 1 ? std::nullopt : std::optional(Task::Classification);
  OutputInfo output{.task = chooseTask(evidence, source.task ? source.task : named, hint, name + ": ")};
  if (output.task != Task::Classification || evidence.columns > 1) {
    output.names = source.classes.empty() ? numberedNames(evidence.columns) : source.classes;
    if (std::ssize(output.names) == evidence.columns) return output;
    throw InputError(str(name, ": the labels have ", evidence.columns, " columns, but ", output.names.size(),
                         " classes are listed."));
  }
  if (evidence.distinct.size() + evidence.names.size() > kMaxClasses)
    throw InputError(str(name, ": ", tooManyClasses()));
  std::vector<std::string> found(evidence.names.begin(), evidence.names.end());
  for (const double label : evidence.distinct) found.push_back(className(label));
  output.names = chooseClasses(std::move(found), source.classes, hint);
  return output;
}

/// Fills in the schema's outputs from all the labels that `pass` gives.
void learnOutputs(const ArrayGroup& group, const Stream::Pass& pass, const ArraySource& source, Opening& opening) {
  std::vector<LabelEvidence> evidence(group.parts().labels.size());
  std::vector<bool> sequence(evidence.size());
  for (MultiDataSet set = pass(); !set.features.empty(); set = pass()) {
    for (size_t i = 0; i < evidence.size(); ++i) {
      addEvidence(set.labels[i], set.labelsMask(i), evidence[i]);
      sequence[i] = set.labels[i].rank() == 3;
    }
  }
  for (size_t i = 0; i < evidence.size(); ++i) {
    opening.schema->outputs.push_back(
        describeOutput(evidence[i], source, opening.outputHint(i), group.parts().labels[i].name));
    opening.schema->outputs.back().sequence = sequence[i];
  }
}

nd::Tensor toClassNumbers(const MultiDataSet& set, size_t output, const StoredArray& stored, Opening& opening) {
  const nd::Tensor& labels = set.labels[output];
  const nd::Tensor numbers = nd::zeros(labels.shape(), nd::DataType::Int32);
  auto* number = numbers.data<int32_t>();
  const auto placeOf = [&](int64_t i) {
    return str(stored.name, ": example ", set.metadata[i / (labels.size() / labels.dim(0))].index, ": ");
  };
  const bool named = labels.dtype() == nd::DataType::String;
  ClassFinder classes(opening, output, /*numbered=*/!named);
  if (named) {
    for (int64_t i = 0; i < labels.size(); ++i) {
      number[i] = static_cast<int32_t>(classes.find(labels.data<std::string>()[i], [&] { return placeOf(i); }));
    }
    return numbers;
  }
  std::unordered_map<double, int32_t> known;
  forEachVisible(labels, set.labelsMask(output), [&](int64_t i, double label) {
    const auto [entry, isNew] = known.try_emplace(label);
    if (isNew) {
      const auto place = [&] { return placeOf(i); };
      if (label != std::floor(label)) throw InputError(str(place(), "the label ", label, " is not a class number."));
      entry->second = static_cast<int32_t>(classes.find(className(label), place));
    }
    number[i] = entry->second;
  });
  return numbers;
}

void requireChannelsFirst(const nd::Shape& shape, const nd::Shape& wanted, const StoredArray& stored) {
  if (shape.size() < 2 || adaptShape(shape, wanted) == wanted) return;
  nd::Shape turned = shape;
  std::ranges::rotate(turned, turned.end() - 1);
  if (turned != wanted) return;
  throw InputError(str(stored.name, ": examples have the shape ", shape, ", but the model takes ", wanted,
                       ". If the last axis holds the channels, set channels_last: true."));
}

/// Checks examples against the schema, and numbers their classes.
MultiDataSet conform(MultiDataSet set, const StoredParts& parts, Opening& opening) {
  for (size_t i = 0; i < set.features.size(); ++i) {
    requireChannelsFirst(exampleShape(set.features[i]), opening.inputHint(i).shape, parts.features[i]);
    settleInput(opening, i, exampleShape(set.features[i]), parts.features[i].name);
  }
  for (size_t i = 0; i < set.labels.size(); ++i) {
    const OutputInfo& output = opening.schema->outputs.at(i);
    const int64_t columns = set.labels[i].dim(1);
    const int64_t wanted = output.classNumbers ? 1 : output.size > 0 ? output.size : std::ssize(output.names);
    if (output.task == Task::Classification && columns == 1) {
      set.labels[i] = toClassNumbers(set, i, parts.labels[i], opening);
    } else if (set.labels[i].dtype() == nd::DataType::String) {
      throw InputError(str(parts.labels[i].name, ": the labels are text, but the model does not predict one class."));
    } else if (columns != wanted && wanted > 0) {
      throw InputError(
          str(parts.labels[i].name, ": the labels have ", columns, " columns, but the model takes ", wanted, "."));
    }
  }
  return set;
}

std::shared_ptr<const Stream> streamArrays(const std::shared_ptr<const ArrayGroup>& group, const ArraySource& source,
                                           Opening& opening) {
  const double exampleBytes = std::max(1.0, group->bytes() / static_cast<double>(group->size()));
  const auto count = static_cast<int64_t>(std::clamp(kChunkBytes / exampleBytes, 1.0, 8192.0));
  if (opening.hasLabels() && opening.schema->outputs.empty())
    learnOutputs(*group, group->start(count), source, opening);
  const Stream::Pass check = group->start(count);
  for (MultiDataSet set = check(); !set.features.empty(); set = check()) conform(set, group->parts(), opening);

  const auto start = [group, count, schema = opening.schema]() -> Stream::Pass {
    return [group, pass = group->start(count), quiet = Opening(schema, Purpose::Evaluate)]() mutable {
      return conform(pass(), group->parts(), quiet);
    };
  };
  // HDF5 may be built without locks, and checkpoints are written with it meanwhile.
  return std::make_shared<Stream>(
      Stream{group->size(), start, source.shuffleBuffer, source.format != ArrayFormat::Hdf5});
}

}  // namespace

Opened openArrays(const ArraySource& source, Opening& opening) {
  if (opening.purpose == Purpose::Train) opening.schema->channelsLast = source.channelsLast;
  const auto group = std::make_shared<const ArrayGroup>(source, opening);
  if (shouldStream(source, group->bytes(), group->parts().features[0].name, opening)) {
    return {.stream = streamArrays(group, source, opening)};
  }
  const MultiDataSet set = group->start(group->size())();
  if (opening.hasLabels() && opening.schema->outputs.empty()) {
    learnOutputs(*group, [rest = set]() mutable { return std::exchange(rest, {}); }, source, opening);
  }
  const bool classes = opening.hasLabels() && opening.schema->outputs[0].task == Task::Classification;
  return {.examples = std::make_shared<ArrayExamples>(conform(set, group->parts(), opening), classes)};
}

}  // namespace dl4cpp::data
