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

Schedule toSchedule(const Object& schedule) {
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
         s.ignore("increment stepSize");  // They follow from the others.
         return Schedule::cycle(number(s, "initialLearningRate"), number(s, "maxLearningRate"),
                                s["cycleLength"].asInt(), s["annealingLength"].asInt(), number(s, "annealingDecay"),
                                per(s));
       }},
      {"Ramp", [](const Object& s) -> Schedule { s.refuse("its fields left out, as DL4J saves it"); }},
  };
  return schedule.in(kSchedules)(schedule);
}

Schedule scheduled(const Object& object, std::string_view key, std::string_view scheduleKey) {
  if (!object.find(scheduleKey)) return Schedule(number(object, key));
  object.ignore(key);
  return toSchedule(object.child(scheduleKey, "Schedule"));
}

Schedule rate(const Object& updater) { return scheduled(updater, "learningRate", "learningRateSchedule"); }

template <class Variant>
nn::AnyUpdater adam(const Object& u) {
  return Variant(rate(u), number(u, "beta1"), number(u, "beta2"), number(u, "epsilon"));
}

nn::AnyUpdater toUpdater(const Object& layer, std::string_view key) {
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
  if (!layer.find(key)) return {};
  const Object updater = layer.child(key);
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

  for (const Object& penalty : layer.children("regularization" + suffix, "Regularization")) {
    if (penalty.is("L1")) {
      add(l1, toSchedule(penalty.child("l1", "Schedule")));
    } else if (penalty.is("L2")) {
      add(l2, toSchedule(penalty.child("l2", "Schedule")));
    } else if (penalty.is("WeightDecay")) {
      setDecay(toSchedule(penalty.child("coeff", "Schedule")), penalty.get<bool>("applyLR"));
    } else {
      throw UnsupportedError(penalty.className());
    }
  }
}

std::vector<nn::Constraint> constraintsOf(const Object& layer) {
  using nn::Constraint;
  static const Mappers<Constraint> kConstraints{
      {"MaxNorm", [](const Object& c) { return Constraint::maxNorm(number(c, "maxNorm")); }},
      {"MinMaxNorm",
       [](const Object& c) { return Constraint::minMaxNorm(number(c, "min"), number(c, "max"), number(c, "rate")); }},
      {"UnitNorm", [](const Object&) { return Constraint::unitNorm(); }},
      {"NonNegative", [](const Object&) { return Constraint::nonNegative(); }},
  };
  std::vector<Constraint> constraints;
  for (const Object& given : layer.children("constraints", "Constraint")) {
    given.allowOnly("epsilon", 1e-6);
    Constraint constraint = given.in(kConstraints)(given);
    constraint.axes = given.get<nd::Axes>("dimensions", {});
    constraint.parameters = given.get<std::vector<std::string>>("params", {});
    if (!constraint.parameters.empty()) constraints.push_back(std::move(constraint));
  }
  return constraints;
}

/// Its class is under `type`, or in 1.0.0-alpha a key around it.
std::optional<nn::WeightInit> toDistribution(const Object& owner, std::string_view key) {
  const Node* type = owner[key].find("type");
  const Object fields = type ? Object::unnamed(owner.reader(), owner[key], type->asString()) : owner.child(key);
  fields.ignore("type");
  const std::string& name = fields.className();
  const auto is = [&](std::string_view kind) {
    return alike(name, kind) || name.ends_with(str('.', kind, "Distribution"));
  };
  if (is("Normal") || is("Gaussian")) return nn::WeightInit::gaussian(number(fields, "mean"), number(fields, "std"));
  if (is("Uniform")) return nn::WeightInit::between(number(fields, "lower"), number(fields, "upper"));
  return std::nullopt;
}

/// It only matters to layers that are later replaced, so one that we lack is left at our default.
std::optional<nn::WeightInit> weightInitOf(const Object& layer) {
  const char* key = layer.find("weightInitFn") ? "weightInitFn" : "weightInit";
  if (!layer.find(key)) return std::nullopt;
  const Object init = layer.child(key, "WeightInit");
  if (init.find("distribution")) return toDistribution(init, "distribution");
  if (layer[key].isString() && layer.find("dist")) return toDistribution(layer, "dist");
  if (init.is("Constant")) return nn::WeightInit::constant(init.get("value", 0.0));
  return enumLike<nn::WeightInit::Kind>(init.kind());
}

void readWeightNoise(const Object& noise, nn::Settings& settings) {
  if (noise.get("applyToBias", false) || noise.get("applyToBiases", false)) settings.biasNoise = true;
  if (noise.is("DropConnect")) {
    if (noise.find("weightRetainProbSchedule")) noise.refuse("a schedule");
    settings.weightDropRate = 1 - number(noise, "weightRetainProb");
  } else if (noise.is("WeightNoise")) {
    const auto draws = toDistribution(noise, "distribution");
    if (!draws) noise.refuse("a distribution that is neither normal nor uniform");
    settings.weightNoise = {*draws, noise.get("additive", true)};
  } else {
    throw UnsupportedError(noise.className());
  }
}

nn::Loss mapLoss(const Object& loss) {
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
  // We take exact logarithms in place of clipping, and the others follow from the layer's size.
  loss.ignore("clipEps softmaxClipEps configProperties labelWidth numOutputs");
  if (loss.is("FMeasure")) return Loss::fMeasure(loss.get("beta", 1.0));
  if (loss.is("MixtureDensity")) return Loss::mixtureDensity(loss["mixtures"].asInt());

  // It is a list up to beta3, and later an array with its shape.
  const Node* weights = loss.find("weights");
  if (weights && weights->isMap()) weights = &weights->at("data");
  return {loss.in(kLosses), weights ? fromNode<std::vector<double>>(*weights) : std::vector<double>()};
}

}  // namespace

nn::Activation toActivation(const Object& owner, std::string_view key) {
  using nn::Activation;
  const Object given = owner.child(key, "Activation");
  if (given.is("GELU") && given.get("precise", false)) return {Activation::GeluTanh, kPreciseGeluFactor};
  if (given.is("PReLU")) given.refuse("its slopes left out, as DL4J saves it");
  // Layers that are built on SameDiff name a member of an enum, and give this one a slope of 0.
  if (given.kind() == "LEAKYRELU") return Activation::Relu;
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

nn::Loss toLoss(const Object& owner, std::string_view key) {
  try {
    return owner.reader().consuming([&] { return mapLoss(owner.child(key, "Loss")); });
  } catch (const UnsupportedError& error) {
    return unavailableLoss(error.what());
  }
}

nn::Dropout dropoutOf(const Object& layer) {
  using Kind = nn::Dropout::Kind;
  static const Table<Kind> kKeeping{
      {"Dropout", Kind::Plain}, {"SpatialDropout", Kind::Spatial}, {"AlphaDropout", Kind::Alpha}};
  if (!layer.find("idropout")) return {};
  const Object given = layer.child("idropout");
  given.allowOnly("alpha", 1.6732632423543772);  // These are SELU's constants.
  given.allowOnly("lambda", 1.0507009873554805);
  if (given.find("pschedule") || given.find("rateSchedule") || given.find("stddevSchedule")) given.refuse("a schedule");
  if (given.is("GaussianNoise")) return {.noiseStddev = number(given, "stddev")};
  if (given.is("GaussianDropout")) return {.kind = Kind::Gaussian, .dropRate = number(given, "rate")};
  return {.kind = given.in(kKeeping), .keepProbability = number(given, "p")};
}

nn::Settings trainingSettingsOf(const Object& layer) {
  nn::Settings s;
  s.weightInit = layer.reader().skimming([&] { return weightInitOf(layer); });
  if (const double bias = layer.get("biasInit", 0.0); std::isfinite(bias) && bias != 0) s.biasInit = bias;
  // Layers built on SameDiff spell it `updater`.
  s.updater = toUpdater(layer, layer.find("iupdater") ? "iupdater" : "updater");
  s.biasUpdater = toUpdater(layer, "biasUpdater");
  readPenalties(layer, "", s.l1, s.l2, s.weightDecay, s.weightDecayAppliesRate);
  readPenalties(layer, "Bias", s.l1Bias, s.l2Bias, s.weightDecayBias, s.weightDecayAppliesRate);

  if (const std::string name = layer.text("gradientNormalization"); !name.empty() && name != "None") {
    s.gradientNormalization = enumLike<nn::GradientNormalization>(name);
    if (!s.gradientNormalization) throw UnsupportedError("the gradient normalization " + name);
    if (name.starts_with("Clip")) s.gradientNormalizationThreshold = number(layer, "gradientNormalizationThreshold");
  }
  if (layer.find("constraints")) s.constraints = constraintsOf(layer);
  if (layer.find("weightNoise")) readWeightNoise(layer.child("weightNoise"), s);
  return s;
}

}  // namespace dl4cpp::interop::dl4j
