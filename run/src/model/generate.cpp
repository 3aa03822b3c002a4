#include "dl4cpp/run/generate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/nd/ops.h"

namespace dl4cpp::run {
namespace {

using Ids = data::Subwords::Ids;

/// A model's subwords, or its characters.
class Alphabet {
 public:
  explicit Alphabet(const data::InputSignature& input) : input_(input) {}

  int64_t size() const { return input_.subwords ? input_.subwords->size() : std::ssize(input_.vocabulary); }
  bool ends(int32_t id) const { return input_.subwords && input_.subwords->isSpecial(id); }
  std::string decode(int32_t id) const { return input_.subwords ? input_.subwords->decode(id) : input_.vocabulary[id]; }

  Ids encode(std::string_view text) const {
    if (input_.subwords) return input_.subwords->encode(text);
    Ids ids;
    for (size_t length = 0; !text.empty(); text.remove_prefix(length)) {
      length = std::find_if(text.begin() + 1, text.end(), startsCharacter) - text.begin();
      const auto found = std::ranges::find(input_.vocabulary, text.substr(0, length));
      if (found == input_.vocabulary.end())
        throw InputError(
            str("the prompt has the character ", quote(text.substr(0, length)), ", which the model does not know."));
      ids.push_back(static_cast<int32_t>(found - input_.vocabulary.begin()));
    }
    return ids;
  }

  /// Without a prompt, a text starts as one does after another: at its end token, or on a new line.
  int32_t start() const {
    for (int32_t id = 0; id < size(); ++id) {
      if (input_.subwords ? ends(id) : decode(id) == "\n") return id;
    }
    throw InputError("this model needs a prompt.");
  }

 private:
  const data::InputSignature& input_;
};

/// Gives the probabilities of the next token. Attention carries its keys and values as state, and a recurrent layer its
/// own.
class Decoder {
 public:
  Decoder(const Model& model, int64_t tokens)
      : network_(model.network()->clone()),
        signature_(model.signature()),
        type_(network_.config().model.inputs[0].second),
        tokens_(tokens) {
    const data::InputSignature& input = signature_.inputs[0];
    const int64_t declared = type_.extent.at(0) > 0 ? type_.extent[0] : kDefaultContext;
    context_ = std::max<int64_t>(2, input.tokenizer ? input.tokenizer->maxLength.value_or(declared) : declared);
    // A layer that looks back without state, as a convolution does, needs the whole window each time.
    const nd::Tensor whole = last(network_.output({featuresOf(Ids{0, 1})})[0]);
    network_.rnnTimeStep({featuresOf(Ids{0})});
    const int64_t before = stateSize();
    carries_ =
        last(network_.rnnTimeStep({featuresOf(Ids{1})})[0]).equalsWithEps(whole, 1e-3 * nd::normMax(whole).item()) &&
        before > 0;
    forgets_ = !carries_ || stateSize() > before;
    network_.rnnClearPreviousState();
  }

  nd::Tensor next(const Ids& text) {
    if (forgets_ && std::ssize(text) - first_ > context_) {
      seen_ = first_ = std::ssize(text) - (carries_ ? context_ / 2 : context_);
      network_.rnnClearPreviousState();
    }
    const nd::Tensor features =
        featuresOf(std::span(text).subspan(carries_ ? std::exchange(seen_, std::ssize(text)) : first_));
    const nd::Tensor scores = last((carries_ ? network_.rnnTimeStep({features}) : network_.output({features}))[0]);
    return signature_.outputs[0].logits == true ? nd::softmax(scores) : scores;
  }

 private:
  static constexpr int64_t kDefaultContext = 256;

  int64_t stateSize() const {
    int64_t size = 0;
    for (const auto& [name, state] : network_.rnnGetPreviousState()) size += state.size();
    return size;
  }

  nd::Tensor featuresOf(std::span<const int32_t> ids) const {
    const nd::Tensor numbers = nd::array(Ids(ids.begin(), ids.end()), {1, -1});
    const nd::Tensor x = type_.size == 1 ? numbers.expandDims(1) : nd::oneHot(numbers, type_.size, 1);
    const nd::Tensor scaled = signature_.inputs[0].scaling.value_or(data::Scaling()).apply(x);
    return type_.channelsLast ? scaled.transpose() : scaled;
  }

  /// A model may have more units than there are tokens.
  nd::Tensor last(const nd::Tensor& output) const {
    const int64_t time = signature_.outputs[0].layout == data::Layout::ChannelsLast ? 0 : 1;
    return (output.rank() == 3 ? output[0].select(time, -1) : output[0])
        .slice(0, 0, tokens_)
        .castTo(nd::DataType::Float64);
  }

  nn::ComputationGraph network_;
  const data::Signature& signature_;
  nn::InputType type_;
  int64_t tokens_;
  int64_t context_;
  bool carries_;
  bool forgets_;
  int64_t first_ = 0;  ///< The model sees the text from here on.
  int64_t seen_ = 0;   ///< Its state holds the text up to here.
};

/// `chance` lies evenly in [0, 1).
int32_t draw(const nd::Tensor& probabilities, const GenerateOptions& options, double chance) {
  if (!nd::all(nd::isFinite(probabilities)).item<bool>())
    throw NumericError("the model's output is not a finite number.");
  const int64_t count =
      options.temperature == 0 ? 1 : std::min(options.topK.value_or(probabilities.size()), probabilities.size());
  const nd::TopK top = nd::topK(probabilities, count);
  std::vector<double> totals = top.values.toVector();
  for (const double largest = totals[0]; double& weight : totals)
    weight = count == 1 ? 1 : std::pow(weight / largest, 1 / options.temperature);
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  const double kept = *std::ranges::lower_bound(totals, options.topP * totals.back());
  return top.indices.at<int32_t>({std::ranges::upper_bound(totals, chance * kept) - totals.begin()});
}

/// Returns the length of the text without a last character that is not yet whole.
size_t wholeLength(std::string_view text) {
  const auto last = std::find_if(text.rbegin(), text.rend(), startsCharacter);
  if (last == text.rend()) return text.size();
  const int64_t bytes = last - text.rbegin() + 1;
  return bytes < std::countl_one(static_cast<unsigned char>(*last)) ? text.size() - bytes : text.size();
}

}  // namespace

std::string generate(const Model& model, const std::string& prompt, const GenerateOptions& options) {
  if (!(options.temperature >= 0) || options.topK.value_or(1) < 1 || !(options.topP > 0 && options.topP <= 1)) {
    throw InputError("the temperature must be at least 0, top-k at least 1, and top-p above 0 and at most 1.");
  }
  if (model.network() == nullptr)
    throw UnsupportedError(
        "a graph of ops keeps no state, so it cannot write a text. Give the run or the folder that it came from.");
  const data::Signature& signature = model.signature();
  const bool isLanguageModel = signature.inputs.size() == 1 && !signature.outputs.empty() &&
                               signature.outputs[0].sequence && Alphabet(signature.inputs[0]).size() > 1 &&
                               signature.outputs[0].size >= Alphabet(signature.inputs[0]).size();
  if (!isLanguageModel)
    throw InputError("this model does not predict the next token or character of a text, so it cannot write one.");
  const Alphabet alphabet(signature.inputs[0]);
  Ids ids = prompt.empty() ? Ids{alphabet.start()} : alphabet.encode(prompt);
  Decoder decoder(model, alphabet.size());
  nd::Random random(options.seed);
  std::string text;
  size_t told = 0;
  for (int64_t count = 0; count < options.maxTokens; ++count) {
    ids.push_back(draw(decoder.next(ids), options, random.uniform({}, 0, 1, nd::DataType::Float64).item()));
    if (alphabet.ends(ids.back())) break;
    text += alphabet.decode(ids.back());
    const size_t start = std::exchange(told, wholeLength(text));
    if (options.onText) options.onText(std::string_view(text).substr(start, told - start));
  }
  return text.substr(0, told);
}

}  // namespace dl4cpp::run
