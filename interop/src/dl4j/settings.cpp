#include "dl4j/settings.h"

#include <cmath>

#include "unavailable.h"

namespace dl4cpp::interop::dl4j {
namespace {

using nn::Schedule;

template <class Result>
using Mappers = Table<Result (*)(const Object&)>;

std::optional<double> optionalNumber(const Object& object, std::string_view key) {
  return object.get<std::optional<double>>(key, std::nullopt);
}

// These map schedules and updaters.

nn::Per per(const Object& schedule) {
  return schedule.text("scheduleType") == "EPOCH" ? nn::Per::Epoch : nn::Per::Iteration;
}

double number(const Object& object, std::string_view key) { return object.get<double>(key); }

Schedule mapSchedule(const Object& s) {
  std::map<int64_t, double> values;
  for (const Node& entry : s["values"].entries()) values[Node::scalar(entry.key()).asInt()] = entry.asDouble();
  return Schedule::map(values, per(s));
}

Schedule toSchedule(const Node& node) {
  static const Mappers<Schedule> kSchedules{
      {"Fixed", [](const Object& s) { return Schedule(number(s, "value")); }},
      {"Map", mapSchedule},
      {"Exponential",
       [](const Object& s) { return Schedule::exponential(number(s, "initialValue"), number(s, "gamma"), per(s)); }},
      {"Inverse",
       [](const Object& s) {
         return Schedule::inverse(number(s, "initialValue"), number(s, "gamma"), number(s, "power"), per(s));
       }},
      {"Step",
       [](const Object& s) {
         return Schedule::step(number(s, "initialValue"), number(s, "decayRate"), number(s, "step"), per(s));
       }},
      {"Sigmoid",
       [](const Object& s) {
         return Schedule::sigmoid(number(s, "initialValue"), number(s, "gamma"), number(s, "stepSize"), per(s));
       }},
      {"Poly",
       [](const Object& s) {
         return Schedule::poly(number(s, "initialValue"), number(s, "power"), s["maxIter"].asInt(), per(s));
       }},
      {"Cycle",
       [](const Object& s) {
         return Schedule::cycle(number(s, "initialLearningRate"), number(s, "maxLearningRate"),
                                s["cycleLength"].asInt(), s["annealingLength"].asInt(), number(s, "annealingDecay"),
                                per(s));
       }},
      {"Ramp", [](const Object& s) -> Schedule { s.refuse("its fields left out, as DL4J saves it"); }},
  };
  const Object schedule(node, "Schedule");
  return schedule.in(kSchedules)(schedule);
}

Schedule scheduled(const Object& object, std::string_view key, std::string_view scheduleKey) {
  const Node* schedule = object.find(scheduleKey);
  return schedule ? toSchedule(*schedule) : Schedule(number(object, key));
}

Schedule rate(const Object& updater) { return scheduled(updater, "learningRate", "learningRateSchedule"); }

template <class Variant>
nn::AnyUpdater adam(const Object& u) {
  return Variant(rate(u), number(u, "beta1"), number(u, "beta2"), number(u, "epsilon"));
}

nn::AnyUpdater toUpdater(const Node* node) {
  using Any = nn::AnyUpdater;
  static const Mappers<Any> kUpdaters{
      {"Sgd", [](const Object& u) -> Any { return nn::Sgd(rate(u)); }},
      {"NoOp", [](const Object&) -> Any { return nn::NoOp(); }},
      {"Nesterovs",
       [](const Object& u) -> Any { return nn::Nesterovs(rate(u), scheduled(u, "momentum", "momentumISchedule")); }},
      {"Adam", adam<nn::Adam>},
      {"AMSGrad", adam<nn::AMSGrad>},
      {"AdaMax", adam<nn::AdaMax>},
      {"Nadam", adam<nn::Nadam>},
      {"AdaBelief", adam<nn::AdaBelief>},
      {"AdaGrad", [](const Object& u) -> Any { return nn::AdaGrad(rate(u), number(u, "epsilon")); }},
      {"RmsProp",
       [](const Object& u) -> Any { return nn::RmsProp(rate(u), number(u, "rmsDecay"), number(u, "epsilon")); }},
      {"AdaDelta", [](const Object& u) -> Any { return nn::AdaDelta(number(u, "rho"), number(u, "epsilon")); }},
  };
  if (!node) return {};
  const Object updater(*node, "");
  return updater.in(kUpdaters)(updater);
}

// These map penalties, constraints and noise.

/// DL4J lists a network's weight decay twice in each layer, and applies both.
void add(std::optional<Schedule>& total, const Schedule& penalty) {
  if (total && !(total->constant() && penalty.constant())) throw UnsupportedError("a scheduled penalty listed twice");
  total = total ? Schedule(*total->constant() + *penalty.constant()) : penalty;
}

void readPenalties(const Object& layer, const std::string& suffix, std::optional<Schedule>& l1,
                   std::optional<Schedule>& l2, std::optional<Schedule>& decay, std::optional<bool>& appliesRate) {
  const auto setDecay = [&](const Schedule& coefficient, bool withRate) {
    if (appliesRate.value_or(withRate) != withRate) throw UnsupportedError("WeightDecay both with and without applyLR");
    add(decay, coefficient);
    appliesRate = withRate;
  };
  // Up to beta3, L2 came after the updater, so later releases open it as weight decay.
  if (const double value = layer.get("l1" + suffix, 0.0); value > 0) l1 = value;
  if (const double value = layer.get("l2" + suffix, 0.0); value > 0) setDecay(value, false);

  const Node* list = layer.find("regularization" + suffix);
  if (!list) return;
  for (const Node& item : list->items()) {
    const Object penalty(item, "Regularization");
    if (penalty.is("L1")) {
      add(l1, toSchedule(penalty["l1"]));
    } else if (penalty.is("L2")) {
      add(l2, toSchedule(penalty["l2"]));
    } else if (penalty.is("WeightDecay")) {
      setDecay(toSchedule(penalty["coeff"]), penalty.get<bool>("applyLR"));
    } else {
      throw UnsupportedError(penalty.className());
    }
  }
}

std::vector<nn::Constraint> toConstraints(const Node& list) {
  using nn::Constraint;
  static const Mappers<Constraint> kConstraints{
      {"MaxNorm", [](const Object& c) { return Constraint::maxNorm(number(c, "maxNorm")); }},
      {"MinMaxNorm",
       [](const Object& c) { return Constraint::minMaxNorm(number(c, "min"), number(c, "max"), number(c, "rate")); }},
      {"UnitNorm", [](const Object&) { return Constraint::unitNorm(); }},
      {"NonNegative", [](const Object&) { return Constraint::nonNegative(); }},
  };
  std::vector<Constraint> constraints;
  for (const Node& item : list.items()) {
    const Object given(item, "Constraint");
    Constraint constraint = given.in(kConstraints)(given);
    constraint.axes = given.get<nd::Axes>("dimensions", {});
    constraint.parameters = given.get<std::vector<std::string>>("params", {});
    if (!constraint.parameters.empty()) constraints.push_back(std::move(constraint));
  }
  return constraints;
}

/// Its class is under `type`, or in 1.0.0-alpha a key around it.
std::optional<nn::WeightInit> toDistribution(const Node& node) {
  const Node* type = node.find("type");
  const Object fields = type ? Object(node) : Object(node, "");
  const std::string& name = type ? type->asString() : fields.className();
  const auto is = [&](std::string_view kind) {
    return alike(name, kind) || name.ends_with(str('.', kind, "Distribution"));
  };
  if (is("Normal") || is("Gaussian")) return nn::WeightInit::gaussian(number(fields, "mean"), number(fields, "std"));
  if (is("Uniform")) return nn::WeightInit::between(number(fields, "lower"), number(fields, "upper"));
  return std::nullopt;
}

/// It only matters to layers that are later replaced, so one that we lack is left at our default.
std::optional<nn::WeightInit> weightInitOf(const Object& layer) {
  const Node* given = layer.find("weightInitFn") ? layer.find("weightInitFn") : layer.find("weightInit");
  if (!given) return std::nullopt;
  const Object init(*given, "WeightInit");
  if (const Node* distribution = given->isMap() ? init.find("distribution") : layer.find("dist")) {
    return toDistribution(*distribution);
  }
  if (init.is("Constant")) return nn::WeightInit::constant(init.get("value", 0.0));
  return enumLike<nn::WeightInit::Kind>(init.kind());
}

void readWeightNoise(const Object& noise, nn::Settings& settings) {
  if (noise.get("applyToBias", false) || noise.get("applyToBiases", false)) noise.refuse("biases included");
  if (noise.is("DropConnect")) {
    if (noise.find("weightRetainProbSchedule")) noise.refuse("a schedule");
    settings.weightDropRate = 1 - number(noise, "weightRetainProb");
  } else if (noise.is("WeightNoise")) {
    const auto draws = toDistribution(noise["distribution"]);
    if (!noise.get("additive", true) || !draws || draws->mean != 0.0) noise.refuse("other than added Gaussian noise");
    settings.weightNoiseStddev = draws->stddev;
  } else {
    throw UnsupportedError(noise.className());
  }
}

}  // namespace

nn::Activation toActivation(const Node& node) {
  using nn::Activation;
  const Object given(node, "Activation");
  // DL4J cubes that formula's coefficient along with x, so it is none of ours.
  if (given.is("GELU") && given.get("precise", false)) given.refuse("its precise formula");
  const auto kind = given.is("LReLU")  ? Activation::LeakyRelu
                    : given.is("GELU") ? Activation::GeluSigmoid
                                       : enumLike<Activation::Kind>(given.kind());
  if (!kind) throw UnsupportedError(given.className());

  Activation activation(*kind, optionalNumber(given, *kind == Activation::Relu ? "negativeSlope" : "alpha"));
  activation.threshold = optionalNumber(given, *kind == Activation::Relu ? "threshold" : "theta");
  activation.max = optionalNumber(given, "max");
  activation.lower = optionalNumber(given, "l");
  activation.upper = optionalNumber(given, "u");
  return activation;
}

nn::Loss toLoss(const Node& node) {
  using nn::Loss;
  static const Table<Loss::Kind> kLosses{
      {"MCXENT", Loss::MCXENT},
      {"NegativeLogLikelihood", Loss::NegativeLogLikelihood},
      {"SparseMCXENT", Loss::SparseMCXENT},
      {"BinaryXENT", Loss::XENT},
      {"MSE", Loss::MSE},
      {"L2", Loss::L2},
      {"MAE", Loss::MAE},
      {"L1", Loss::L1},
      {"MAPE", Loss::MAPE},
      {"MSLE", Loss::MSLE},
      {"KLD", Loss::KLD},
      {"Poisson", Loss::Poisson},
      {"Hinge", Loss::Hinge},
      {"SquaredHinge", Loss::SquaredHinge},
      {"Wasserstein", Loss::Wasserstein},
      {"CosineProximity", Loss::CosineProximity},
      {"MultiLabel", Loss::MultiLabel},
      // The enum that an AutoEncoder holds has further names.
      {"XENT", Loss::XENT},
      {"RECONSTRUCTION_CROSSENTROPY", Loss::XENT},
      {"SQUARED_LOSS", Loss::MSE},
      {"MEAN_ABSOLUTE_ERROR", Loss::MAE},
      {"MEAN_ABSOLUTE_PERCENTAGE_ERROR", Loss::MAPE},
      {"MEAN_SQUARED_LOGARITHMIC_ERROR", Loss::MSLE},
      {"KL_DIVERGENCE", Loss::KLD},
  };
  const Object loss(node, "Loss");
  if (loss.is("FMeasure")) return Loss::fMeasure(loss.get("beta", 1.0));
  if (loss.is("MixtureDensity")) return Loss::mixtureDensity(loss["mixtures"].asInt());
  const Loss::Kind* kind = lookUp(kLosses, loss.kind());
  if (!kind) return unavailableLoss(loss.className());

  // It is a list up to beta3, and later an array with its shape.
  const Node* weights = loss.find("weights");
  if (weights && weights->isMap()) weights = &weights->at("data");
  return {*kind, weights ? fromNode<std::vector<double>>(*weights) : std::vector<double>()};
}

nn::Dropout dropoutOf(const Object& layer) {
  using Kind = nn::Dropout::Kind;
  static const Table<Kind> kKeeping{
      {"Dropout", Kind::Plain}, {"SpatialDropout", Kind::Spatial}, {"AlphaDropout", Kind::Alpha}};
  if (!layer.find("idropout")) return {};
  const Object given(layer["idropout"], "");
  if (given.find("pschedule") || given.find("rateSchedule") || given.find("stddevSchedule")) given.refuse("a schedule");
  if (given.is("GaussianNoise")) return {.noiseStddev = number(given, "stddev")};
  if (given.is("GaussianDropout")) return {.kind = Kind::Gaussian, .dropRate = number(given, "rate")};
  return {.kind = given.in(kKeeping), .keepProbability = number(given, "p")};
}

nn::Settings trainingSettingsOf(const Object& layer) {
  nn::Settings s;
  s.weightInit = weightInitOf(layer);
  if (const double bias = layer.get("biasInit", 0.0); std::isfinite(bias) && bias != 0) s.biasInit = bias;
  // Layers built on SameDiff spell it `updater`.
  s.updater = toUpdater(layer.find("iupdater") ? layer.find("iupdater") : layer.find("updater"));
  s.biasUpdater = toUpdater(layer.find("biasUpdater"));
  readPenalties(layer, "", s.l1, s.l2, s.weightDecay, s.weightDecayAppliesRate);
  readPenalties(layer, "Bias", s.l1Bias, s.l2Bias, s.weightDecayBias, s.weightDecayAppliesRate);

  if (const std::string name = layer.text("gradientNormalization"); !name.empty() && name != "None") {
    s.gradientNormalization = enumLike<nn::GradientNormalization>(name);
    if (!s.gradientNormalization) throw UnsupportedError("the gradient normalization " + name);
    if (name.starts_with("Clip")) s.gradientNormalizationThreshold = number(layer, "gradientNormalizationThreshold");
  }
  if (const Node* constraints = layer.find("constraints")) s.constraints = toConstraints(*constraints);
  if (const Node* noise = layer.find("weightNoise")) readWeightNoise(Object(*noise, ""), s);
  return s;
}

}  // namespace dl4cpp::interop::dl4j
