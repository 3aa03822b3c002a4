#include <algorithm>
#include <unordered_map>

#include "io/memory.h"
#include "io/text_file.h"
#include "pipeline/examples.h"

namespace dl4cpp::data {
namespace {

/// A run of characters is an example, and the same run one character later is its labels. A character that is not in
/// the vocabulary has no feature, and its label is masked.
class TextExamples : public Examples {
 public:
  TextExamples(const TextSource& source, Opening& opening) : path_(source.path), labels_(opening.hasLabels()) {
    read(source.encoding);
    const bool learning = opening.purpose == Purpose::Train;
    const std::vector<InputInfo>& known = opening.schema->inputs;
    const nd::Shape shape = learning        ? nd::Shape{source.oneHot ? 0 : 1, source.length}
                            : known.empty() ? nd::Shape()
                                            : known[0].shape;
    if (shape.empty() || shape.back() < 1) throw InputError(str(path_, ": the model does not take text."));
    length_ = shape.back();
    oneHot_ = learning ? source.oneHot : shape.size() == 2 && shape[0] > 1;
    stride_ = learning ? source.stride.value_or(length_) : length_;
    inputs_ = std::ssize(text_) - (labels_ ? 1 : 0);
    if (inputs_ < (learning ? length_ : 1)) {
      throw InputError(
          str(path_, ": the text has only ", text_.size(), " characters, too few for an example of ", length_, "."));
    }
    // Training runs are all whole. Otherwise the last is padded, so that every character counts.
    size_ = learning ? (inputs_ - length_) / stride_ + 1 : (inputs_ + length_ - 1) / length_;
    if (!learning) bind(opening);
  }

  int64_t size() const override { return size_; }
  Strata strata() const override { return {.chronological = true, .overlap = (length_ - 1) / stride_}; }

  void fit(std::span<const int64_t> training, Opening& opening) override {
    std::vector<bool> seen(characters_.size());
    int64_t at = 0;
    for (const int64_t example : training) {
      for (at = std::max(at, example * stride_); at <= example * stride_ + length_; ++at) seen[text_[at]] = true;
    }
    std::vector<std::string> vocabulary;
    for (size_t code = 0; code < seen.size(); ++code) {
      if (seen[code]) vocabulary.push_back(characters_[code]);
    }
    std::ranges::sort(vocabulary);
    opening.schema->inputs = {{.vocabulary = vocabulary}};
    settleInput(opening, 0, {oneHot_ ? std::ssize(vocabulary) : 1, length_}, path_.string());
    if (opening.outputHint(0).sequence == false) {
      throw InputError(str(path_, ": a text has a label at each step, so the network must end in rnn_output."));
    }
    bind(opening);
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
      lines.push_back(std::ranges::upper_bound(lineStarts_, start) - lineStarts_.begin());
      float* values = features.data<float>() + i * width * length_;
      int32_t* next = labels.data<int32_t>() + i * length_;
      bool* isPresent = present.data<bool>() + i * length_;
      bool* isLabelled = labelled.data<bool>() + i * length_;
      for (int64_t step = 0; step < std::min(length_, inputs_ - start); ++step) {
        const int32_t number = numbers_[text_[start + step]];
        if (number >= 0 && oneHot_) values[number * length_ + step] = 1;
        if (number >= 0 && !oneHot_) values[step] = static_cast<float>(number);
        isPresent[step] = number >= 0 || oneHot_;
        isLabelled[step] = labels_ && numbers_[text_[start + step + 1]] >= 0;
        if (isLabelled[step]) next[step] = numbers_[text_[start + step + 1]];
      }
    }
    // Masks that hide nothing would only slow the network down.
    const auto ifNeeded = [](const nd::Tensor& mask) {
      const std::span shown(mask.data<bool>(), mask.size());
      return std::ranges::count(shown, false) > 0 ? nd::Tensors{mask} : nd::Tensors{};
    };
    MultiDataSet batch{.features = {features},
                       .featuresMasks = ifNeeded(present),
                       .metadata = Metadata::ofLines(path_.string(), lines)};
    if (labels_) {
      batch.labels = {labels};
      batch.labelsMasks = ifNeeded(labelled);
    }
    return batch;
  }

 private:
  void read(std::optional<Encoding> encoding) {
    TextFile file(path_, encoding);
    std::unordered_map<std::string, int32_t> codes;
    for (std::string block; file.read(block); block.clear()) {
      requireMemory(2 * static_cast<double>(text_.size() * sizeof(int32_t)), path_.string(), "Use a part of the text.");
      for (std::string_view rest = block; !rest.empty();) {
        const std::string character(rest.substr(0, std::max<size_t>(1, characterLength(rest))));
        rest.remove_prefix(character.size());
        const auto [entry, isNew] = codes.try_emplace(character, characters_.size());
        if (isNew) characters_.push_back(character);
        text_.push_back(entry->second);
        if (character[0] == '\n') lineStarts_.push_back(std::ssize(text_));
      }
    }
  }

  void bind(Opening& opening) {
    const std::vector<std::string>& vocabulary = opening.schema->inputs[0].vocabulary;
    if (opening.schema->outputs.empty()) {
      opening.schema->outputs = {{.task = Task::Classification, .names = vocabulary, .sequence = true}};
    }
    if (vocabulary.empty()) throw InputError(str(path_, ": the model was not trained on text."));
    vocabularySize_ = std::ssize(vocabulary);
    for (const std::string& character : characters_) {
      const auto known = std::ranges::lower_bound(vocabulary, character);
      numbers_.push_back(known != vocabulary.end() && *known == character ? known - vocabulary.begin() : -1);
      if (numbers_.back() < 0) {
        opening.warn("character", str(path_, ": ", quote(character),
                                      " is not in the training text, so it and any like it are ignored."));
      }
    }
  }

  std::filesystem::path path_;
  bool labels_;
  bool oneHot_ = true;
  int64_t length_ = 0;
  int64_t stride_ = 0;
  int64_t inputs_ = 0;  ///< Characters that can be features.
  int64_t size_ = 0;
  int64_t vocabularySize_ = 0;
  std::vector<std::string> characters_;  ///< Each once, as they first appear.
  std::vector<int32_t> numbers_;         ///< Of those in the vocabulary, or -1.
  std::vector<int32_t> text_;            ///< Indexes of `characters_`.
  std::vector<int64_t> lineStarts_{0};
};

}  // namespace

Opened openText(const TextSource& source, Opening& opening) {
  return {.examples = std::make_shared<TextExamples>(source, opening)};
}

}  // namespace dl4cpp::data
