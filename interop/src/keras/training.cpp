#include "keras/training.h"

#include <algorithm>

#include "dl4cpp/nn/keras_loss.h"
#include "dl4cpp/nn/mean_loss.h"
#include "unavailable.h"

// What is missing is thrown as an UnsupportedError, whose message `lossesOf` gives to the stand-in.
namespace dl4cpp::interop::keras {
namespace {

using nn::Loss;
using Divisor = nn::MeanLoss::Divisor;
using Formula = nn::KerasLoss::Formula;

/// DL4J has these with Keras's formulas.
const std::map<std::string, Loss::Kind>& commonLosses() {
  static const std::map<std::string, Loss::Kind> kLosses{
      {"meansquarederror", Loss::MSE}, {"mse", Loss::MSE},         {"meanabsoluteerror", Loss::MAE}, {"mae", Loss::MAE},
      {"huber", Loss::Huber},          {"huberloss", Loss::Huber}, {"logcosh", Loss::LogCosh},
  };
  return kLosses;
}

const std::map<std::string, Formula>& ownFormulas() {
  static const std::map<std::string, Formula> kFormulas{
      {"categoricalcrossentropy", Formula::CategoricalCrossEntropy},
      {"sparsecategoricalcrossentropy", Formula::SparseCategoricalCrossEntropy},
      {"binarycrossentropy", Formula::BinaryCrossEntropy},
      {"bce", Formula::BinaryCrossEntropy},
      {"meanabsolutepercentageerror", Formula::MAPE},
      {"mape", Formula::MAPE},
      {"meansquaredlogarithmicerror", Formula::MSLE},
      {"msle", Formula::MSLE},
      {"kldivergence", Formula::KlDivergence},
      {"kullbackleiblerdivergence", Formula::KlDivergence},
      {"kld", Formula::KlDivergence},
      {"poisson", Formula::Poisson},
      {"hinge", Formula::Hinge},
      {"squaredhinge", Formula::SquaredHinge},
      {"categoricalhinge", Formula::CategoricalHinge},
      {"cosinesimilarity", Formula::CosineSimilarity},
      {"cosineproximity", Formula::CosineSimilarity},
  };
  return kFormulas;
}

bool isSummed(const Node& loss) { return Object(loss).config.text("reduction") == "sum"; }

/// This is an output of the model, as its loss finds it.
struct Output {
  const Value& value;
  std::optional<nn::Activation> activation;
  bool showsLogits;    ///< Keras takes a cross-entropy of what went into the activation, whatever it is told.
  bool givesUpLogits;  ///< The layer with our loss will see that too.
};

class LossReader {
 public:
  LossReader(const Node& given, const Output& output, const Version& version)
      : object_(given), config_(object_.config), output_(output), version_(version) {}

  Loss read(double weight) {
    Loss inner = formula();
    const Divisor divisor = divisorOf();
    const double smoothing = config_.number("label_smoothing", 0);
    const int64_t axis = config_.integer("axis", -1);
    if (axis != -1 && axis != output_.value.rank() - 1) refuse(str("axis=", axis));
    if (const auto unread = unreadKeys(config_, "name fn dtype"); !unread.empty()) refuse(join(unread));
    if (output_.value.mask && (output_.value.rank() != 3 || output_.value.mask->rank() != 2)) {
      refuse("a mask other than one of steps");
    }

    weight *= factor_;
    if (weight == 1 && output_.value.rank() == 2 && !fromLogits_ && smoothing == 0) return inner;
    Loss loss = nn::MeanLoss(inner, weight).fromLogits(fromLogits_).labelSmoothing(smoothing).divisor(divisor);
    validate(loss);
    return loss;
  }

 private:
  [[noreturn]] void refuse(const std::string& option) const {
    throw UnsupportedError(str("the loss ", object_.type, " with ", option));
  }

  Divisor divisorOf() const {
    // Without a reduction, Keras reports the mean but descends the sum.
    const bool isNull = config_.find("reduction") == nullptr && config_.node().find("reduction") != nullptr;
    const std::string reduction = config_.text("reduction", isNull ? "None" : "auto");
    if (reduction == "sum") return Divisor::None;
    if (reduction != "auto" && reduction != "sum_over_batch_size" && !reduction.starts_with("mean")) {
      refuse("reduction=" + reduction);
    }
    // From 2.3 to 2.9, and in the tf.keras before, masked steps count toward the mean.
    const bool countsMasked = !version_.atLeast(2, 10) && (version_.atLeast(2, 3) || !version_.isStandalone());
    return countsMasked ? Divisor::All : Divisor::Unmasked;
  }

  Loss formula() {
    const std::string name = plainName(object_.type);
    if (const auto common = commonLosses().find(name); common != commonLosses().end()) {
      return common->second == Loss::Huber ? Loss::huber(config_.number("delta", 1)) : Loss(common->second);
    }
    const auto own = ownFormulas().find(name);
    if (own == ownFormulas().end()) throw UnsupportedError("the loss " + object_.type);
    if (own->second == Formula::CategoricalCrossEntropy) return crossEntropy(own->second, Loss::MCXENT);
    if (own->second == Formula::SparseCategoricalCrossEntropy) return crossEntropy(own->second, Loss::SparseMCXENT);
    if (own->second == Formula::BinaryCrossEntropy) return crossEntropy(own->second, Loss::XENT);
    return nn::KerasLoss(own->second);
  }

  /// DL4J's `kind` has the same formula wherever it has logits, or its own activation, before it.
  Loss crossEntropy(Formula formula, Loss::Kind kind) {
    const bool alongLast = output_.value.isChannelsLast() || kind == Loss::XENT;
    const bool matches = output_.activation == Loss(kind)->impliedActivation() && alongLast;
    fromLogits_ = config_.flag("from_logits") && !output_.showsLogits;
    if (output_.showsLogits && !matches) {
      if (!output_.givesUpLogits) refuse("the logits of an output that has other uses or has its channels first");
      return nn::KerasLoss(formula).skipsActivation(true);
    }
    if (!fromLogits_ && !matches) return nn::KerasLoss(formula);
    if (kind == Loss::XENT) factor_ = 1 / static_cast<double>(std::abs(output_.value.shape.back()));
    return kind;
  }

  Object object_;
  const Config& config_;
  const Output& output_;
  const Version& version_;
  double factor_ = 1;  ///< This makes a mean of a loss that adds up its columns.
  bool fromLogits_ = false;
};

/// Throws if `given` is a list or a dict with a part that is for no output.
void requireAllUsed(const Node* given, const Layer& model, size_t outputs) {
  if (given == nullptr || given->isScalar() || !classOf(*given).empty()) return;
  std::set<const Node*> used;
  for (size_t i = 0; i < outputs; ++i) used.insert(entryFor(given, model, i));
  for (const Node& part : given->isList() ? given->items() : given->entries()) {
    if (part.isNull() || used.contains(&part)) continue;
    throw UnsupportedError(
        str("a part of ", given->key(), " that is for no output", given->isMap() ? ", " + quote(part.key()) : ""));
  }
}

Output describeOutput(const Network& network, const Values& outputs, size_t index, const Version& version) {
  const Value& value = outputs[index];
  const std::optional<nn::Activation> activation = network.lastActivation(value);
  const bool squashes =
      activation == nn::Activation(nn::Activation::Softmax) || activation == nn::Activation(nn::Activation::Sigmoid);
  return {value, activation, squashes && version.atLeast(2, 4) && !network[value.vertex].hidesLogits,
          value.isChannelsLast() && network.hasOneUse(value.vertex, outputs)};
}

/// Probabilities leave no doubt about the loss of a model that was never compiled.
std::optional<Loss> impliedLoss(const Output& output, const Version& version) {
  const bool softmax = output.activation == nn::Activation(nn::Activation::Softmax) && output.value.isChannelsLast();
  if (!softmax && output.activation != nn::Activation(nn::Activation::Sigmoid)) return std::nullopt;
  return LossReader(softmax ? "categorical_crossentropy" : "binary_crossentropy", output, version).read(1);
}

}  // namespace

const Node* entryFor(const Node* given, const Layer& model, size_t output) {
  if (given != nullptr && given->isList()) {
    given = output < given->size() ? &given->items()[output] : nullptr;
  } else if (given != nullptr && given->isMap() && classOf(*given).empty()) {
    const Node* byKey = output < model.outputKeys.size() ? given->find(model.outputKeys[output]) : nullptr;
    const Member& member =
        output < model.outputs.size() ? model.members[model.outputs[output].member] : model.members.back();
    given = byKey != nullptr ? byKey : given->find(member.name);
  }
  return given != nullptr && !given->isNull() ? given : nullptr;
}

Losses lossesOf(const Config& compiled, const Layer& model, const Network& network, const Values& outputs) {
  const Node* all = compiled.find("loss");
  const Node* weights = compiled.find("loss_weights");
  Losses losses{std::vector<std::optional<Loss>>(outputs.size())};
  std::set<bool> reductions;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Output output = describeOutput(network, outputs, i, model.version);
    try {
      requireAllUsed(all, model, outputs.size());
      requireAllUsed(weights, model, outputs.size());
      if (all == nullptr) losses.ofOutputs[i] = impliedLoss(output, model.version);
      const Node* given = entryFor(all, model, i);
      if (given == nullptr) continue;
      reductions.insert(isSummed(*given));
      if (reductions.contains(true) && (reductions.size() > 1 || network.hasPenalties())) {
        throw UnsupportedError("reduction=sum beside another reduction or an activity regularizer");
      }
      const Node* weight = entryFor(weights, model, i);
      losses.ofOutputs[i] = LossReader(*given, output, model.version).read(weight != nullptr ? weight->asDouble() : 1);
    } catch (const InputError& error) {
      losses.ofOutputs[i] = unavailableLoss(error.message());
    }
  }
  losses.summed = reductions == std::set{true};
  return losses;
}

}  // namespace dl4cpp::interop::keras
