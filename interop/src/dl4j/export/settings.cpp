#include "dl4j/settings.h"

#include <ranges>

#include "dl4j/export/java.h"

namespace dl4cpp::interop::dl4j {
namespace {

using nn::Activation;

/// A class of DL4J, and pairs of one of our keys and its field there.
struct JavaClass {
  std::string_view name;
  std::vector<std::pair<const char*, const char*>> fields;
};

JavaFields fieldsOf(const JavaClass& java, OwnKeys& keys) {
  JavaFields fields;
  for (const auto& [ours, theirs] : java.fields) fields.emplace_back(theirs, keys[ours]);
  return fields;
}

const JavaClass* scheduleClass(const nn::Schedule& schedule) {
  static const Table<JavaClass> kSchedules{
      {"map", {"Map", {{"values", "values"}}}},
      {"exponential", {"Exponential", {{"initial", "initialValue"}, {"gamma", "gamma"}}}},
      {"inverse", {"Inverse", {{"initial", "initialValue"}, {"gamma", "gamma"}, {"power", "power"}}}},
      {"step", {"Step", {{"initial", "initialValue"}, {"decay_rate", "decayRate"}, {"step", "step"}}}},
      {"sigmoid", {"Sigmoid", {{"initial", "initialValue"}, {"gamma", "gamma"}, {"step", "stepSize"}}}},
      {"poly", {"Poly", {{"initial", "initialValue"}, {"power", "power"}, {"length", "maxIter"}}}},
      {"cycle",
       {"Cycle",
        {{"initial", "initialLearningRate"},
         {"max", "maxLearningRate"},
         {"length", "cycleLength"},
         {"annealing_length", "annealingLength"},
         {"annealing_decay", "annealingDecay"}}}},
  };
  return lookUp(kSchedules, schedule.name());
}

Node javaSchedule(const nn::Schedule& schedule) {
  if (const std::optional<double> value = schedule.constant())
    return nd4jObject("schedule.FixedSchedule", {{"value", *value}});
  const JavaClass& java = *scheduleClass(schedule);
  OwnKeys keys(*schedule, nn::ScheduleFunction::registry());
  JavaFields fields = fieldsOf(java, keys);
  fields.emplace_back("scheduleType", keys["per"] == "epoch" ? "EPOCH" : "ITERATION");
  keys.requireAllTaken();
  return nd4jObject(str("schedule.", java.name, "Schedule"), std::move(fields));
}

nn::Schedule lowered(const nn::Schedule& schedule, nn::Clock now, Notes& notes) {
  if (schedule.constant() || scheduleClass(schedule) != nullptr) return schedule;
  // One that has run out would stop all training.
  const double value = schedule.at(now) > 0 ? schedule.at(now) : schedule.at({});
  notes.insert(str("DL4J has no ", schedule.name(), " schedule, so it goes on with ", static_cast<float>(value), '.'));
  return value;
}

const JavaClass* updaterClass(const nn::AnyUpdater& updater) {
  static const std::vector<std::pair<const char*, const char*>> kAdam{
      {"beta1", "beta1"}, {"beta2", "beta2"}, {"epsilon", "epsilon"}};
  static const Table<JavaClass> kUpdaters{
      {"sgd", {"Sgd"}},
      {"no_op", {"NoOp"}},
      {"nesterovs", {"Nesterovs"}},
      {"adam", {"Adam", kAdam}},
      {"ams_grad", {"AMSGrad", kAdam}},
      {"ada_max", {"AdaMax", kAdam}},
      {"nadam", {"Nadam", kAdam}},
      {"ada_belief", {"AdaBelief", kAdam}},
      {"ada_grad", {"AdaGrad", {{"epsilon", "epsilon"}}}},
      {"rms_prop", {"RmsProp", {{"decay", "rmsDecay"}, {"epsilon", "epsilon"}}}},
      {"ada_delta", {"AdaDelta", {{"rho", "rho"}, {"epsilon", "epsilon"}}}},
  };
  return lookUp(kUpdaters, updater.name());
}

Node javaUpdater(const nn::AnyUpdater& updater) {
  if (!updater) return {};
  const JavaClass& java = *updaterClass(updater);
  OwnKeys keys(*updater, nn::Updater::registry());
  JavaFields fields = fieldsOf(java, keys);
  for (const auto& [ours, number, scheduled] : {std::array{"learning_rate", "learningRate", "learningRateSchedule"},
                                                std::array{"momentum", "momentum", "momentumISchedule"}}) {
    const Node value = keys[ours];
    if (value.isNull()) continue;
    const auto schedule = fromNode<nn::Schedule>(value);
    if (!schedule.constant() && scheduleClass(schedule) == nullptr)
      keys.refuse(str("a ", schedule.name(), " schedule of its ", ours));
    fields.emplace_back(schedule.constant() ? number : scheduled, schedule.constant() ? value : javaSchedule(schedule));
  }
  keys.requireAllTaken();
  return nd4jObject(str("learning.config.", java.name), std::move(fields));
}

Node javaPenalties(const std::optional<nn::Schedule>& l1, const std::optional<nn::Schedule>& l2,
                   const std::optional<nn::Schedule>& decay, bool appliesRate) {
  Node all = Node::list();
  const auto add = [&](const std::optional<nn::Schedule>& factor, const char* name, const char* key,
                       JavaFields fields = {}) {
    if (!factor || factor->constant() == 0.0) return;
    fields.emplace_back(key, javaSchedule(*factor));
    all.push(nd4jObject(str("learning.regularization.", name), std::move(fields)));
  };
  add(l1, "L1Regularization", "l1");
  add(l2, "L2Regularization", "l2");
  add(decay, "WeightDecay", "coeff", {{"applyLR", appliesRate}});
  return all;
}

/// DL4J has no default for the parameters or the axes, so each parameter gets a constraint of its own.
Node javaConstraints(const std::vector<nn::Constraint>& constraints, const std::vector<nn::Parameter>& parameters) {
  static constexpr std::array kNames{"MaxNorm", "MinMaxNorm", "UnitNorm", "NonNegative"};
  Node all = Node::list();
  for (const nn::Constraint& c : constraints) {
    for (const nn::Parameter& parameter : parameters) {
      if (c.parameters.empty() ? parameter.role != nn::Parameter::Role::Weight
                               : std::ranges::count(c.parameters, parameter.name) == 0)
        continue;
      const auto rank = std::ssize(parameter.shape);
      const auto incoming = std::views::iota(int64_t{rank > 2 ? 1 : 0}, rank > 2 ? rank : 1);
      JavaFields fields{{"params", Node::list({parameter.name})},
                        {"epsilon", 1e-6},
                        {"dimensions", c.axes.empty() ? Node::listOf(incoming) : toNode(c.axes)}};
      if (c.kind == nn::Constraint::Kind::MaxNorm) fields.emplace_back("maxNorm", toNode(c.max));
      if (c.kind == nn::Constraint::Kind::MinMaxNorm) {
        fields.insert(fields.end(), {{"min", c.min.value_or(0)}, {"max", toNode(c.max)}, {"rate", c.rate.value_or(1)}});
      }
      all.push(confObject(str("constraint.", kNames.at(static_cast<size_t>(c.kind)), "Constraint"), std::move(fields)));
    }
  }
  return all.size() > 0 ? all : Node();
}

Node javaWeightNoise(const nn::Settings& settings) {
  if (settings.weightDropRate > 0.0) {
    return confObject("weightnoise.DropConnect",
                      {{"weightRetainProb", 1 - *settings.weightDropRate}, {"applyToBiases", false}});
  }
  if (!settings.weightNoise) return {};
  const nn::WeightInit& draws = settings.weightNoise->distribution;
  const bool isNormal = draws.kind == nn::WeightInit::Gaussian;
  const Node distribution = Node::map(
      {{"type", str("org.deeplearning4j.nn.conf.distribution.", isNormal ? "Normal" : "Uniform", "Distribution")},
       {isNormal ? "mean" : "lower", isNormal ? draws.mean.value_or(0) : draws.low.value_or(0)},
       {isNormal ? "std" : "upper", isNormal ? draws.stddev.value_or(1) : draws.high.value_or(1)}});
  return confObject(
      "weightnoise.WeightNoise",
      {{"distribution", distribution}, {"additive", settings.weightNoise->additive}, {"applyToBias", false}});
}

}  // namespace

Node javaActivation(const Activation& a) {
  static constexpr std::array kNames{
      "Identity", "ReLU",     "ReLU6",       "LReLU", "RReLU",    "ThresholdedReLU", "ELU",
      "SELU",     "Sigmoid",  "HardSigmoid", "TanH",  "HardTanH", "RationalTanh",    "RectifiedTanh",
      "SoftPlus", "SoftSign", "Swish",       "Mish",  "Cube",     "Softmax"};
  const auto java = [](std::string_view name, JavaFields fields) {
    return nd4jObject(str("activations.impl.Activation", name), std::move(fields));
  };
  if (a.kind == Activation::GeluSigmoid) return java("GELU", {{"precise", false}});
  if (a == Activation(Activation::GeluTanh, kPreciseGeluFactor)) return java("GELU", {{"precise", true}});
  const std::string ours = a.kind == Activation::LeakyRelu ? "lrelu" : toString(a);
  const auto* name = std::ranges::find_if(kNames, [&](const char* theirs) { return alike(theirs, ours); });
  if (a.own || name == kNames.end() || (a.kind == Activation::HardSigmoid && a.alpha.value_or(0.2) != 0.2)) {
    throw UnsupportedError(str("the activation ", toString(a), a.alpha ? " with that alpha" : ""));
  }
  if (a.kind == Activation::Relu)
    return java(*name,
                {{"negativeSlope", toNode(a.alpha)}, {"threshold", toNode(a.threshold)}, {"max", toNode(a.max)}});
  return java(*name, {{"alpha", a.kind == Activation::HardSigmoid ? Node() : toNode(a.alpha)},
                      {"theta", toNode(a.threshold)},
                      {"l", toNode(a.lower)},
                      {"u", toNode(a.upper)}});
}

Node javaLoss(const nn::Loss& loss, int64_t units) {
  static constexpr std::array kNames{"MCXENT",        "NegativeLogLikelihood",
                                     "SparseMCXENT",  "BinaryXENT",
                                     "MSE",           "L2",
                                     "MAE",           "L1",
                                     "MAPE",          "MSLE",
                                     "KLD",           "Poisson",
                                     "Hinge",         "SquaredHinge",
                                     "Wasserstein",   "CosineProximity",
                                     "MultiLabel",    "FMeasure",
                                     "MixtureDensity"};
  constexpr size_t kWeighted = 10;  // So many, from the first on, take weights.
  OwnKeys keys(*loss, nn::LossFunction::registry());
  const auto* name = std::ranges::find_if(
      kNames, [&](const char* theirs) { return alike(theirs, keys.type() == "xent" ? "binary_xent" : keys.type()); });
  if (name == kNames.end()) throw UnsupportedError(str("the loss ", keys.type()));
  JavaFields fields{{"beta", keys["beta"]}, {"mixtures", keys["mixtures"]}};
  if (keys.type() == "mixture_density") fields.emplace_back("labelWidth", loss->labelSize(units));
  if (name < kNames.begin() + kWeighted && !keys["weights"].isNull()) {
    const auto weights = fromNode<std::vector<double>>(keys["weights"]);
    if (std::ssize(weights) != units) keys.refuse("two weights for one unit");
    fields.emplace_back("weights", javaArray({1, units}, weights));
  }
  keys.requireAllTaken();
  return nd4jObject(str("lossfunctions.impl.Loss", *name), std::move(fields));
}

Node javaDropout(const nn::Dropout& dropout) {
  static constexpr std::array kNames{"Dropout", "SpatialDropout", "GaussianDropout", "AlphaDropout"};
  const double keep = dropout.keepProbability.value_or(1 - dropout.dropRate.value_or(0));
  if (dropout.noiseStddev > 0.0 && keep < 1) throw UnsupportedError("dropout together with noise");
  if (dropout.noiseStddev > 0.0) return confObject("dropout.GaussianNoise", {{"stddev", *dropout.noiseStddev}});
  if (keep == 1) return {};
  const nn::Dropout::Kind kind = dropout.kind.value_or(nn::Dropout::Kind::Plain);
  const bool isGaussian = kind == nn::Dropout::Kind::Gaussian;
  return confObject(str("dropout.", kNames.at(static_cast<size_t>(kind))),
                    {{isGaussian ? "rate" : "p", isGaussian ? 1 - keep : keep}});
}

void lowerTraining(nn::Settings& s, nn::Clock now, Notes& notes) {
  for (nn::AnyUpdater* updater : {&s.updater, &s.biasUpdater}) {
    if (!*updater) continue;
    const nn::Schedule rate = lowered((*updater)->learningRate(), now, notes);
    if (updaterClass(*updater) == nullptr) {
      notes.insert(str("DL4J has no ", updater->name(), " updater, so it goes on with Adam."));
      *updater = nn::Adam(rate);
    } else if (rate.pointer() != (*updater)->learningRate().pointer()) {
      *updater = (*updater)->withLearningRate(rate);
    }
  }
  for (std::optional<nn::Schedule>* factor : {&s.l1, &s.l2, &s.weightDecay, &s.l1Bias, &s.l2Bias, &s.weightDecayBias}) {
    if (*factor) *factor = lowered(**factor, now, notes);
  }
  if (s.weightNoiseStddev > 0.0 && !s.weightNoise)
    s.weightNoise = {nn::WeightInit::gaussian(0, *std::exchange(s.weightNoiseStddev, {}))};

  const auto leaveOut = [&](auto& setting, const char* key, bool isLacking = true) {
    if (!setting || !isLacking) return;
    notes.insert(str("DL4J has no such ", key, ", so it trains without."));
    setting.reset();
  };
  const auto isUnusual = [](const nn::Constraint& c) {
    return !c.shape.empty() || c.epsilon || (c.rate && c.kind == nn::Constraint::Kind::MaxNorm);
  };
  const nn::WeightInit::Kind draws = s.weightNoise.value_or(nn::WeightNoise()).distribution.kind;
  leaveOut(s.decoupledWeightDecay, "decoupled_weight_decay");
  leaveOut(s.biasNoise, "bias_noise", s.biasNoise == true);  // With it, DL4J's ComputationGraph fails.
  leaveOut(s.emaDecay, "ema_decay");
  leaveOut(s.penalties, "penalties");
  leaveOut(s.learningRateMultiplier, "learning_rate_multiplier", s.learningRateMultiplier != 1.0);
  leaveOut(s.gradientNormalization, "gradient_normalization",
           s.gradientNormalization >= nn::GradientNormalization::ClipValue);
  leaveOut(s.constraints, "constraints", s.constraints && std::ranges::any_of(*s.constraints, isUnusual));
  leaveOut(s.weightNoiseStddev, "weight_noise_stddev", s.weightNoiseStddev > 0.0);
  leaveOut(s.weightNoise, "weight_noise",
           s.weightDropRate > 0.0 || (draws != nn::WeightInit::Gaussian && draws != nn::WeightInit::Between));
}

void addTraining(Node& layer, const nn::Settings& s, const std::vector<nn::Parameter>& parameters) {
  static constexpr std::array kNormalizations{
      "None",           "RenormalizeL2PerLayer", "RenormalizeL2PerParamType", "ClipElementWiseAbsoluteValue",
      "ClipL2PerLayer", "ClipL2PerParamType"};
  const bool appliesRate = s.weightDecayAppliesRate.value_or(true);
  // Layers that are built on SameDiff have a `weightInit`, and spell some fields otherwise.
  const bool isSameDiff = layer.find("weightInit") != nullptr;
  const JavaFields fields{
      {isSameDiff ? "updater" : "iupdater", javaUpdater(s.updater)},
      {"biasUpdater", javaUpdater(s.biasUpdater)},
      {"regularization", javaPenalties(s.l1, s.l2, s.weightDecay, appliesRate)},
      {"regularizationBias", javaPenalties(s.l1Bias, s.l2Bias, s.weightDecayBias, appliesRate)},
      {"gradientNormalization",
       kNormalizations.at(static_cast<size_t>(s.gradientNormalization.value_or(nn::GradientNormalization::None)))},
      {"gradientNormalizationThreshold", s.gradientNormalizationThreshold.value_or(1)},
      {"constraints", javaConstraints(s.constraints.value_or(std::vector<nn::Constraint>()), parameters)},
      {"idropout", javaDropout(s.dropout)},
      {"weightNoise", isSameDiff ? Node() : javaWeightNoise(s)},
      {"weightInitFn",
       isSameDiff ? Node() : Node::map({{"@class", "org.deeplearning4j.nn.weights.WeightInitXavier"}})}};
  for (const auto& [key, value] : fields) {
    if (!value.isNull()) layer.set(key, value);
  }
}

}  // namespace dl4cpp::interop::dl4j
