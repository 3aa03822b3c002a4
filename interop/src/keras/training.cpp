#include "keras/training.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "dl4cpp/nn/mean_loss.h"
#include "unavailable.h"

namespace dl4cpp::interop::keras {
namespace {

using nn::Loss;

/// Keras has `MeanSquaredError` and `mean_squared_error`, and registers some of its own optimizers as `Custom>Adam`.
std::string plainName(const std::string& name) {
  std::string plain;
  for (const unsigned char c : name.substr(name.starts_with("Custom>") ? name.find('>') + 1 : 0)) {
    if (c != '_') plain += static_cast<char>(std::tolower(c));
  }
  return plain;
}

struct KnownLoss {
  Loss::Kind kind;
  bool sumsColumns = false;  ///< It is set where Keras takes their mean.
};

const std::map<std::string, KnownLoss>& knownLosses() {
  static const std::map<std::string, KnownLoss> kLosses{
      {"categoricalcrossentropy", {Loss::MCXENT}},
      {"sparsecategoricalcrossentropy", {Loss::SparseMCXENT}},
      {"binarycrossentropy", {Loss::XENT, true}},
      {"bce", {Loss::XENT, true}},
      {"meansquarederror", {Loss::MSE}},
      {"mse", {Loss::MSE}},
      {"meanabsoluteerror", {Loss::MAE}},
      {"mae", {Loss::MAE}},
      {"meanabsolutepercentageerror", {Loss::MAPE}},
      {"mape", {Loss::MAPE}},
      {"meansquaredlogarithmicerror", {Loss::MSLE}},
      {"msle", {Loss::MSLE}},
      {"kldivergence", {Loss::KLD}},
      {"kullbackleiblerdivergence", {Loss::KLD}},
      {"kld", {Loss::KLD}},
      {"poisson", {Loss::Poisson, true}},
      {"hinge", {Loss::Hinge, true}},
      {"squaredhinge", {Loss::SquaredHinge, true}},
      {"cosinesimilarity", {Loss::CosineProximity}},
      {"cosineproximity", {Loss::CosineProximity}},
      {"logcosh", {Loss::LogCosh}},
      {"huber", {Loss::Huber}},
      {"huberloss", {Loss::Huber}},
  };
  return kLosses;
}

Loss lossOf(const Node& given, double weight, const Value& output, const std::optional<nn::Activation>& activation) {
  const Object object(given);
  const Config& config = object.config;
  const auto known = knownLosses().find(plainName(object.type));
  const std::string reduction = config.text("reduction", "auto");
  const bool averages = reduction == "auto" || reduction == "sum_over_batch_size" || reduction.starts_with("mean");
  if (known == knownLosses().end()) return unavailableLoss("the loss " + object.type);
  if (!averages || config.find("ignore_class") != nullptr || config.integer("axis", -1) != -1) {
    return unavailableLoss(str("the loss ", object.type, " with a reduction, an axis or ignore_class"));
  }

  const auto [kind, sumsColumns] = known->second;
  Loss loss = kind == Loss::Huber ? Loss::huber(config.number("delta", 1)) : Loss(kind);
  if (sumsColumns) weight /= static_cast<double>(std::abs(output.shape.back()));
  // Keras finds the logits behind a softmax or a sigmoid, whatever it is told.
  const bool fromLogits = config.flag("from_logits") && activation != loss->impliedActivation();
  const double smoothing = config.number("label_smoothing", 0);
  if (weight == 1 && output.rank() == 2 && !fromLogits && smoothing == 0) return loss;
  return nn::MeanLoss(loss, weight).fromLogits(fromLogits).labelSmoothing(smoothing);
}

/// Returns the part of `loss` or `loss_weights` that is for one output. They may be one for all, a list, or a dict by
/// name.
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

std::optional<nn::Schedule> scheduleOf(const Object& given) {
  const Config& config = given.config;
  const double initial = config.number("initial_learning_rate", 0);
  const double steps = config.number("decay_steps", 1);
  const double rate = config.number("decay_rate", 1);
  if (given.type == "ExponentialDecay") {
    return config.flag("staircase") ? nn::Schedule::step(initial, rate, steps)
                                    : nn::Schedule::exponential(initial, std::pow(rate, 1 / steps));
  }
  if (given.type == "InverseTimeDecay" && !config.flag("staircase"))
    return nn::Schedule::inverse(initial, rate / steps, 1);
  if (given.type == "CosineDecay" && (config.find("warmup_target") == nullptr || initial == 0)) {
    const double peak = config.number("warmup_target", initial);
    const int64_t warmUp = config.find("warmup_target") != nullptr ? config.integer("warmup_steps", 0) : 0;
    const auto length = static_cast<int64_t>(std::clamp(static_cast<double>(warmUp) + steps, 0.0, 1e18));
    return nn::Schedule::cosine(peak, length, warmUp, peak * config.number("alpha", 0));
  }
  if (given.type != "PiecewiseConstantDecay") return std::nullopt;
  const std::vector<double> rates = arrayOf(config.at("values")).toVector();
  const std::vector<double> boundaries = arrayOf(config.at("boundaries")).toVector();
  std::map<int64_t, double> from{{0, rates[0]}};
  for (size_t i = 0; i < boundaries.size() && i + 1 < rates.size(); ++i) {
    from[static_cast<int64_t>(std::clamp(boundaries[i], 0.0, 1e18)) + 1] = rates[i + 1];
  }
  return nn::Schedule::map(from);
}

std::optional<nn::Schedule> learningRateOf(const Config& config) {
  const Node* given = config.find("learning_rate");
  if (given != nullptr && given->isMap()) return scheduleOf(Object(*given));
  const double rate = config.number("learning_rate", config.number("lr", 1e-3));
  const double decay = config.number("decay", 0);
  return decay == 0 ? nn::Schedule(rate) : nn::Schedule::inverse(rate, decay, 1);
}

nn::AnyUpdater updaterOf(const Object& optimizer) {
  const Config& config = optimizer.config;
  const std::optional<nn::Schedule> rate = learningRateOf(config);
  if (!rate) return unavailableUpdater("the schedule " + typeOf(config.at("learning_rate")));
  for (const char* option : {"global_clipnorm", "gradient_accumulation_steps", "centered", "use_ema"}) {
    if (config.flag(option)) return unavailableUpdater(str("the optimizer ", optimizer.type, " with ", option));
  }
  const std::string name = plainName(optimizer.type);
  const double momentum = config.number("momentum", 0);
  const double beta1 = config.number("beta_1", 0.9);
  const double beta2 = config.number("beta_2", 0.999);
  const double epsilon = config.number("epsilon", 1e-7);
  if (name == "sgd" && momentum == 0) return nn::Sgd(*rate);
  if (name == "sgd" && config.flag("nesterov")) return nn::Nesterovs(*rate, momentum);
  if (name == "sgd") return nn::Momentum(*rate, momentum);
  // dl4cpp's Nadam is DL4J's, whose first steps are some 30 times those of Keras's. Adam is much nearer.
  if (name == "adam" || name == "adamw" || name == "nadam") {
    if (config.flag("amsgrad")) return nn::AMSGrad(*rate, beta1, beta2, epsilon);
    return nn::Adam(*rate, beta1, beta2, epsilon);
  }
  if (name == "adamax") return nn::AdaMax(*rate, beta1, beta2, epsilon);
  if (name == "adagrad") return nn::AdaGrad(*rate, epsilon);
  if (name == "rmsprop" && momentum == 0) return nn::RmsProp(*rate, config.number("rho", 0.9), epsilon);
  if (name == "adadelta" && rate->constant() == 1) return nn::AdaDelta(config.number("rho", 0.95), epsilon);
  const char* detail = name == "rmsprop" ? " with momentum" : name == "adadelta" ? " with a rate other than 1" : "";
  return unavailableUpdater(str("the optimizer ", optimizer.type, detail));
}

}  // namespace

std::vector<std::optional<Loss>> lossesOf(const Config& compiled, const Layer& model, const Network& network,
                                          const Values& outputs) {
  std::vector<std::optional<Loss>> losses(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::optional<nn::Activation> activation = network.lastActivation(outputs[i]);
    if (const Node* given = entryFor(compiled.find("loss"), model, i)) {
      const Node* weight = entryFor(compiled.find("loss_weights"), model, i);
      losses[i] = lossOf(*given, weight != nullptr ? weight->asDouble() : 1, outputs[i], activation);
    } else if (compiled.find("loss") == nullptr && activation) {
      // Probabilities leave no doubt about the loss.
      const bool softmax = activation->kind == nn::Activation::Softmax && outputs[i].isChannelsLast();
      if (!softmax && activation->kind != nn::Activation::Sigmoid) continue;
      losses[i] = lossOf(softmax ? "categorical_crossentropy" : "binary_crossentropy", 1, outputs[i], activation);
    }
  }
  return losses;
}

void takeOptimizer(const Config& compiled, nn::Settings& defaults) {
  const Node* given = compiled.find(compiled.find("optimizer") != nullptr ? "optimizer" : "optimizer_config");
  defaults.updater = nn::Adam();
  if (given == nullptr) return;
  Object optimizer(*given);
  if (const Node* inner = optimizer.config.find("inner_optimizer")) optimizer = Object(*inner);
  Config& config = optimizer.config;
  if (given->isString() && plainName(optimizer.type) == "sgd") config.set("learning_rate", 0.01);
  defaults.updater = updaterOf(optimizer);

  if (const double decay = config.number("weight_decay", 0); decay > 0) {
    defaults.weightDecay = defaults.weightDecayBias = decay;
    defaults.weightDecayAppliesRate = true;
  }
  for (const auto& [key, kind] : {std::pair{"clipnorm", nn::GradientNormalization::ClipL2PerParamType},
                                  {"clipvalue", nn::GradientNormalization::ClipElementWiseAbsoluteValue}}) {
    if (config.number(key, 0) <= 0) continue;
    defaults.gradientNormalization = kind;
    defaults.gradientNormalizationThreshold = config.number(key, 0);
  }
}

}  // namespace dl4cpp::interop::keras
