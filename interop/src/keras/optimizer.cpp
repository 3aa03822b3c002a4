#include "keras/optimizer.h"

#include <algorithm>
#include <cmath>

#include "dl4cpp/nn/keras_updaters.h"
#include "keras/keys.h"
#include "unavailable.h"

// What is missing is thrown as an UnsupportedError, whose message `takeOptimizer` gives to the stand-in.
namespace dl4cpp::interop::keras {
namespace {

using nn::Schedule;

/// These say what Keras reports and how it runs. Scaling the loss is undone before the update.
constexpr const char* kHarmlessInCompile =
    "metrics weighted_metrics sample_weight_mode run_eagerly steps_per_execution jit_compile auto_scale_loss "
    "pss_evaluation_shards";
constexpr const char* kHarmlessInOptimizer =
    "name jit_compile is_legacy_optimizer loss_scale_factor ema_momentum ema_overwrite_frequency";

void requireAllRead(const std::string& owner, const Config& config, const char* harmless) {
  const std::vector<std::string> unread = unreadKeys(config, harmless);
  if (!unread.empty()) throw UnsupportedError(str(owner, " with ", join(unread)));
}

int64_t countOf(double steps) { return std::isnan(steps) ? 0 : static_cast<int64_t>(std::clamp(steps, 0.0, 1e18)); }

Schedule piecewise(const Config& config) {
  const std::vector<double> rates = arrayOf(config.at("values")).toVector();
  const std::vector<double> boundaries = arrayOf(config.at("boundaries")).toVector();
  std::map<int64_t, double> from{{0, rates[0]}};
  for (size_t i = 0; i < boundaries.size() && i + 1 < rates.size(); ++i)
    from[countOf(boundaries[i]) + 1] = rates[i + 1];
  return Schedule::map(from);
}

Schedule cosine(const Config& config, double initial, int64_t steps) {
  const double peak = config.number("warmup_target", initial);
  const int64_t warmUp = countOf(config.number("warmup_steps", 0));
  const Schedule decay = Schedule::cosine(peak, steps, 0, peak * config.number("alpha", 0));
  return config.find("warmup_target") != nullptr && warmUp > 0 ? Schedule::warmUp(initial, warmUp, decay) : decay;
}

Schedule scheduleOf(const Object& given) {
  const Config& config = given.config;
  if (given.type == "PiecewiseConstantDecay") return piecewise(config);
  const double initial = config.number("initial_learning_rate", 0);
  const double steps = config.number("decay_steps", 1);
  if (given.type == "CosineDecay") return cosine(config, initial, countOf(steps));
  if (given.type == "ExponentialDecay") {
    const double rate = config.number("decay_rate", 1);
    return config.flag("staircase") ? Schedule::step(initial, rate, steps)
                                    : Schedule::exponential(initial, std::pow(rate, 1 / steps));
  }
  if (given.type == "InverseTimeDecay") {
    if (config.flag("staircase")) throw UnsupportedError("the schedule InverseTimeDecay with staircase");
    return Schedule::inverse(initial, config.number("decay_rate", 1) / steps, 1);
  }
  if (given.type != "PolynomialDecay") throw UnsupportedError("the schedule " + given.type);
  if (config.flag("cycle")) throw UnsupportedError("the schedule PolynomialDecay with cycle");
  return Schedule::polynomialDecay(initial, config.number("end_learning_rate", 1e-4), config.number("power", 1),
                                   countOf(steps));
}

class Optimizer {
 public:
  Optimizer(const Node& given, const Layer& model)
      : object_(given),
        config_(object_.config),
        name_(plainName(object_.type)),
        model_(model),
        legacy_(given.isString() ? !model.version.atLeast(2, 11)
                                 : !model.version.isKeras3() && config_.node().find("use_ema") == nullptr) {}

  void take(nn::Settings& defaults) const {
    // Weight decay and clipping come first, since they still hold if the model is given another updater.
    if (const double decay = config_.number("weight_decay", name_ == "adamw" ? 0.004 : 0); decay > 0) {
      defaults.decoupledWeightDecay = decay;
    }
    takeClipping(defaults);
    defaults.updater = updater();
    if (config_.flag("use_ema")) refuse("use_ema");
    requireAllRead("the optimizer " + object_.type, config_, kHarmlessInOptimizer);
    validate(defaults.updater);
    if (!model_.version.isKeras3() && anyLayer(model_, isTrainedEmbedding)) refuseSparseUpdates(defaults);
  }

 private:
  static bool isTrainedEmbedding(const Layer& layer) { return layer.type == "Embedding" && layer.trainable; }

  [[noreturn]] void refuse(const std::string& option) const {
    throw UnsupportedError(str("the optimizer ", object_.type, " with ", option));
  }

  /// TensorFlow keeps an embedding's gradient as one row for each lookup. Keras 2 clips those rows before it adds them
  /// up, and its legacy optimizers update the state only of rows that were looked up.
  void refuseSparseUpdates(const nn::Settings& defaults) const {
    if (model_.version.isStandalone()) return;
    if (defaults.gradientNormalization) refuse("clipping of an Embedding's sparse gradient");
    const bool lazy = config_.number("momentum", 0) > 0 || name_ == "adamax" || name_ == "adadelta";
    if (legacy_ && lazy) refuse("lazy updates of an Embedding");
  }

  void takeClipping(nn::Settings& defaults) const {
    using enum nn::GradientNormalization;
    const auto ofClipNorm = model_.version.isStandalone() ? ClipGlobalNorm : ClipNorm;
    for (const auto& [key, kind] :
         {std::pair{"clipnorm", ofClipNorm}, {"global_clipnorm", ClipGlobalNorm}, {"clipvalue", ClipValue}}) {
      if (!(config_.number(key, 0) > 0)) continue;
      if (defaults.gradientNormalization) refuse(str(key, " beside another kind of clipping"));
      defaults.gradientNormalization = kind;
      defaults.gradientNormalizationThreshold = config_.number(key, 0);
    }
  }

  Schedule learningRate() const {
    if (const Node* given = config_.find("learning_rate"); given != nullptr && given->isMap()) {
      const Object object(*given);
      Schedule schedule = scheduleOf(object);
      requireAllRead("the schedule " + object.type, object.config, "name");
      if (decay() != 0) refuse("both a schedule and decay");
      return schedule;
    }
    const double rate = config_.number("learning_rate", config_.number("lr", name_ == "sgd" ? 0.01 : 1e-3));
    return decay() == 0 ? Schedule(rate) : Schedule::inverse(rate, decay(), 1);
  }

  /// In Nadam, that key is the decay of the momentum.
  double decay() const { return name_ == "nadam" ? 0 : config_.number("decay", 0); }
  double epsilon() const { return config_.number("epsilon", 1e-7); }
  nn::EpsilonPlace epsilonPlace() const { return legacy_ ? nn::EpsilonPlace::AfterRoot : nn::EpsilonPlace::UnderRoot; }

  nn::AnyUpdater sgd(const Schedule& rate) const {
    const double momentum = config_.number("momentum", 0);
    const bool nesterov = config_.flag("nesterov");
    if (momentum == 0) return nn::Sgd(rate);
    return nesterov ? nn::AnyUpdater(nn::Nesterovs(rate, momentum)) : nn::AnyUpdater(nn::Momentum(rate, momentum));
  }

  nn::AnyUpdater rmsProp(const Schedule& rate) const {
    const double momentum = config_.number("momentum", 0);
    return nn::KerasRmsProp(rate, {.rho = config_.number("rho", 0.9),
                                   .momentum = momentum,
                                   .centered = config_.flag("centered"),
                                   .epsilon = epsilon(),
                                   .epsilonPlace = momentum > 0 ? nn::EpsilonPlace::UnderRoot : epsilonPlace()});
  }

  nn::AnyUpdater updater() const {
    const Schedule rate = learningRate();
    if (name_ == "sgd") return sgd(rate);
    if (name_ == "rmsprop") return rmsProp(rate);
    if (name_ == "adadelta") return nn::KerasAdaDelta(rate, config_.number("rho", 0.95), epsilon());
    if (name_ == "adagrad") {
      const double initial = config_.number("initial_accumulator_value", config_.find("epsilon") != nullptr ? 0 : 0.1);
      return nn::KerasAdaGrad(rate, initial, epsilon(), epsilonPlace());
    }
    const double beta1 = config_.number("beta_1", 0.9);
    const double beta2 = config_.number("beta_2", 0.999);
    if (name_ == "adamax") return nn::KerasAdaMax(rate, beta1, beta2, epsilon());
    if (name_ == "nadam") {
      const double momentumDecay = legacy_ ? config_.number("schedule_decay", config_.number("decay", 0.004)) : 1;
      return nn::KerasNadam(rate, beta1, beta2, epsilon(), momentumDecay);
    }
    if (name_ != "adam" && name_ != "adamw") throw UnsupportedError("the optimizer " + object_.type);
    if (config_.flag("amsgrad")) return nn::AMSGrad(rate, beta1, beta2, epsilon());
    return nn::Adam(rate, beta1, beta2, epsilon());
  }

  Object object_;
  const Config& config_;
  std::string name_;
  const Layer& model_;
  bool legacy_;  ///< The optimizers from before Keras 2.11 have other formulas.
};

}  // namespace

void takeOptimizer(const Config& compiled, const Layer& model, nn::Settings& defaults) {
  const Node* given = compiled.find(compiled.find("optimizer") != nullptr ? "optimizer" : "optimizer_config");
  defaults.updater = nn::Adam();
  try {
    if (given != nullptr) {
      const Object outer(*given);
      const Node* inner = outer.type == "LossScaleOptimizer" ? outer.config.find("inner_optimizer") : nullptr;
      Optimizer(inner != nullptr ? *inner : *given, model).take(defaults);
    }
    requireAllRead("compile", compiled, kHarmlessInCompile);
  } catch (const InputError& error) {
    defaults.updater = unavailableUpdater(error.message());
  }
}

}  // namespace dl4cpp::interop::keras
