#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "io/memory.h"
#include "io/text_file.h"
#include "io/unicode.h"
#include "pipeline/loaded_source.h"

namespace dl4cpp::data {
namespace {

/// A text with each character as an index into its distinct ones. For a pretrained model, its subwords are those.
struct Characters {
  void split(std::string_view whole, const Subwords& subwords) {
    for (int32_t id = 0; id < subwords.size(); ++id) distinct.push_back(subwords.decode(id));
    for (const int32_t id : subwords.encode(whole)) {
      codes.push_back(id);
      lineStarts.insert(lineStarts.end(), std::ranges::count(distinct[id], '\n'), std::ssize(codes));
    }
  }

  /// Appends a block of UTF-8 that ends with a whole character.
  void add(std::string_view block) {
    requireMemory(2 * static_cast<double>(codes.size() * sizeof(int32_t)), source, "Use a part of the text.");
    while (!block.empty()) {
      const std::string character(block.substr(0, characterLength(block)));
      block.remove_prefix(character.size());
      const auto [entry, isNew] = codeOf.try_emplace(character, distinct.size());
      if (isNew) distinct.push_back(character);
      codes.push_back(entry->second);
      if (character[0] == '\n') lineStarts.push_back(std::ssize(codes));
    }
  }

  DataPlace source;
  std::vector<std::string> distinct;  ///< These are in the order in which they first appear.
  std::unordered_map<std::string, int32_t> codeOf;
  std::vector<int32_t> codes;
  std::vector<int64_t> lineStarts{0};
};

std::optional<Subwords> subwordsOf(const ReadContext& context) {
  return context.signature().inputs.empty() ? std::nullopt : context.signature().inputs[0].subwords;
}

Characters readCharacters(const TextSource& source, const ReadContext& context) {
  Characters text{{{source.path}}};
  TextFile file(source.path, context.encodingOf(source.path, source.encoding));
  std::string block;
  if (const std::optional<Subwords> subwords = subwordsOf(context)) {
    while (file.read(block))
      requireMemory(8 * static_cast<double>(block.size()), text.source, "Use a part of the text.");
    text.split(block, *subwords);
    return text;
  }
  for (; file.read(block); block.clear()) text.add(block);
  return text;
}

/// How a text is cut into examples.
struct Runs {
  int64_t length;
  int64_t stride;
  bool oneHot;
};

/// A run of characters is an example, and the same run one character later is its labels. A character that is not in
/// the vocabulary has no feature, and its label is masked.
class TextExamples : public IndexedExamples {
 public:
  /// The examples are ready for `get` after `bind`.
  TextExamples(Characters text, const Runs& runs, const ReadContext& context)
      : text_(std::move(text)),
        labels_(context.hasLabels()),
        oneHot_(runs.oneHot),
        length_(runs.length),
        stride_(runs.stride),
        inputs_(std::ssize(text_.codes) - (labels_ ? 1 : 0)) {
    const bool training = context.role == Role::Train;
    if (inputs_ < (training ? length_ : 1)) {
      throw text_.source.error("the text has only ", text_.codes.size(),
                               subwordsOf(context) ? " tokens" : " characters", ", too few for an example of ", length_,
                               ".");
    }
    // Training runs are all whole. Otherwise the last is padded, so that every character counts.
    size_ = training ? (inputs_ - length_) / stride_ + 1 : (inputs_ + length_ - 1) / length_;
  }

  int64_t size() const override { return size_; }
  Strata strata() const override { return {.chronological = true, .overlap = (length_ - 1) / stride_}; }

  ExampleKeys keys() const override {
    std::vector<double> values;
    for (const std::string& character : text_.distinct) values.push_back(asValue(hashOf(character)));
    ExampleKeys keys{strata()};
    std::vector<double> run;
    for (int64_t start = 0; start < size_ * stride_; start += stride_) {
      run.clear();
      for (int64_t at = start; at < std::min(start + length_, inputs_); ++at) run.push_back(values[text_.codes[at]]);
      keys.fingerprints.add(run);
    }
    return keys;
  }

  /// Returns the characters of some examples and of their labels, sorted.
  std::vector<std::string> vocabularyOf(std::span<const int64_t> examples) const {
    std::vector<bool> seen(text_.distinct.size());
    int64_t at = 0;
    for (const int64_t example : examples) {
      for (at = std::max(at, example * stride_); at <= example * stride_ + length_; ++at) seen[text_.codes[at]] = true;
    }
    std::vector<std::string> vocabulary;
    for (size_t code = 0; code < seen.size(); ++code) {
      if (seen[code]) vocabulary.push_back(text_.distinct[code]);
    }
    std::ranges::sort(vocabulary);
    return vocabulary;
  }

  /// Numbers the characters by the signature's vocabulary, and returns what an example then is.
  LoadedSource::Input bind(const ReadContext& context) {
    if (subwordsOf(context)) {
      numbers_.resize(text_.distinct.size());
      std::iota(numbers_.begin(), numbers_.end(), 0);
      return {{1, length_}, text_.source};
    }
    const auto& known = context.compiled->characters;
    vocabularySize_ = std::ssize(context.compiled->input(0).vocabulary);
    for (const std::string& character : text_.distinct) {
      const auto entry = known.find(character);
      numbers_.push_back(entry != known.end() ? entry->second : -1);
      if (numbers_.back() >= 0) continue;
      context.warn(
          "character",
          text_.source.warning(quote(character), " is not in the training text, so it and any like it are ignored."));
    }
    return {{oneHot_ ? vocabularySize_ : 1, length_}, text_.source};
  }

  MultiDataSet get(std::span<const int64_t> examples) const override {
    const int64_t count = std::ssize(examples);
    const int64_t width = oneHot_ ? vocabularySize_ : 1;
    const nd::Tensor features = nd::zeros({count, width, length_}, nd::DataType::Float32);
    const nd::Tensor labels = nd::zeros({count, 1, length_}, nd::DataType::Int32);
    const nd::Tensor present = nd::zeros({count, length_}, nd::DataType::Bool);
    const nd::Tensor labelled = nd::zeros({count, length_}, nd::DataType::Bool);
    std::vector<int64_t> lines;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t start = examples[i] * stride_;
      lines.push_back(std::ranges::upper_bound(text_.lineStarts, start) - text_.lineStarts.begin());
      float* values = features.data<float>() + i * width * length_;
      int32_t* next = labels.data<int32_t>() + i * length_;
      bool* isPresent = present.data<bool>() + i * length_;
      bool* isLabelled = labelled.data<bool>() + i * length_;
      for (int64_t step = 0; step < std::min(length_, inputs_ - start); ++step) {
        const int32_t number = numbers_[text_.codes[start + step]];
        if (number >= 0 && oneHot_) values[number * length_ + step] = 1;
        if (number >= 0 && !oneHot_) values[step] = static_cast<float>(number);
        isPresent[step] = number >= 0 || oneHot_;
        isLabelled[step] = labels_ && numbers_[text_.codes[start + step + 1]] >= 0;
        if (isLabelled[step]) next[step] = numbers_[text_.codes[start + step + 1]];
      }
    }
    // Masks that hide nothing would only slow the network down.
    const auto ifNeeded = [](const nd::Tensor& mask) {
      const std::span shown(mask.data<bool>(), mask.size());
      return std::ranges::count(shown, false) > 0 ? nd::Tensors{mask} : nd::Tensors{};
    };
    MultiDataSet batch{.features = {features},
                       .featuresMasks = ifNeeded(present),
                       .metadata = Metadata::ofLines(text_.source.place.file.string(), lines)};
    if (labels_) {
      batch.labels = {labels};
      batch.labelsMasks = ifNeeded(labelled);
    }
    return batch;
  }

 private:
  Characters text_;
  bool labels_;
  bool oneHot_;
  int64_t length_;
  int64_t stride_;
  int64_t inputs_;  ///< So many characters can be features.
  int64_t size_ = 0;
  int64_t vocabularySize_ = 0;
  std::vector<int32_t> numbers_;  ///< Each distinct character has its number in the vocabulary here, or -1.
};

LoadedSource bound(const std::shared_ptr<TextExamples>& examples, const ReadContext& context) {
  return {.examples = examples, .inputs = {examples->bind(context)}, .channelsFirst = true};
}

LoadedSource load(Characters text, std::optional<int64_t> stride, const ReadContext& context) {
  nd::Shape shape = context.compiled->readShape(0, true);
  if (subwordsOf(context) && shape.back() < 1) shape.back() = TextSource().length;
  if (shape.empty() || shape.back() < 1) throw text.source.error("the model does not take text.");
  if (context.compiled->input(0).vocabulary.empty() && !subwordsOf(context))
    throw text.source.error("the model was not trained on text.");
  const Runs runs{shape.back(), stride.value_or(shape.back()), shape.size() == 2 && shape[0] > 1};
  return bound(std::make_shared<TextExamples>(std::move(text), runs, context), context);
}

}  // namespace

std::vector<OutputSignature> outputsOfText(const std::vector<std::string>& vocabulary) {
  return {{.task = Task::Classification, .classes = vocabulary, .sequence = true}};
}

FittedSource fitText(const TextSource& source, const ReadContext& context, const TrainingSplit& split) {
  if (context.outputHint(0).sequence == false) {
    throw InputError({source.path}, "a text has a label at each step, so the network must end in rnn_output.");
  }
  const bool hasSubwords = subwordsOf(context).has_value();
  const Runs runs{source.length, source.stride.value_or(source.length), source.oneHot && !hasSubwords};
  const auto examples = std::make_shared<TextExamples>(readCharacters(source, context), runs, context);
  const std::vector<std::string> vocabulary = examples->vocabularyOf(split.choose(examples->keys()));
  Signature signature{.inputs = {{.vocabulary = vocabulary}},
                      .outputs = outputsOfText(vocabulary),
                      .training = TrainingData{.encoding = source.encoding}};
  if (hasSubwords) {
    signature.inputs = context.signature().inputs;
    signature.outputs = context.signature().outputs;
  }
  return {signature, bound(examples, context.with(signature))};
}

LoadedSource loadText(const TextSource& source, const ReadContext& context) {
  return load(readCharacters(source, context), context.role == Role::Train ? source.stride : std::nullopt, context);
}

LoadedSource loadText(const Text& text, const ReadContext& context) {
  Characters characters{{{"<text>"}}};
  std::string decoded;
  TextDecoder(characters.source.place.file, std::nullopt).decode(text.text, decoded, true);
  const std::optional<Subwords> subwords = subwordsOf(context);
  subwords ? characters.split(decoded, *subwords) : characters.add(decoded);
  return load(std::move(characters), std::nullopt, context);
}

}  // namespace dl4cpp::data
