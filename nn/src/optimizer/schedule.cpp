#include "dl4cpp/nn/schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "dl4cpp/core/error.h"

template <>
struct dl4cpp::Codec<std::map<int64_t, double>> {
  static void read(const Node& node, std::map<int64_t, double>& values) {
    for (const Node& entry : node.entries()) {
      Node count = Node::scalar(entry.key());
      count.setLocation(entry.keyLocation());
      values[count.asInt()] = entry.asDouble();
    }
  }
  static Node write(const std::map<int64_t, double>& values) {
    Node node = Node::map();
    for (const auto& [count, value] : values) node.append(str(count), value);
    return node;
  }
  static Node schema() { return schemaOf<Named<double>>(); }
};

namespace dl4cpp::nn {
namespace {

struct Fixed final : ScheduleFunction {
  explicit Fixed(double constant = 0) : value(constant) {}
  double at(Clock /*clock*/) const override { return value; }
  void fields(Fields& f) override { f("value", value, "The number.").required().shorthand(); }
  void check() const override {
    if (!std::isfinite(value)) throw InputError(str("expected a finite number, but found ", value, '.'));
  }

  double value;
};

/// Makes a schedule of a `Curve`, which is a function of the count with fields.
template <class Curve>
struct Counted final : ScheduleFunction {
  explicit Counted(Curve shape = {}, Per unit = Per::Iteration) : curve(std::move(shape)), per(unit) {}

  double at(Clock clock) const override {
    return curve(static_cast<double>(per == Per::Epoch ? clock.epoch : clock.iteration));
  }
  void fields(Fields& f) override {
    curve.fields(f);
    f("per", per, "What is counted.");
  }
  void check() const override {
    if constexpr (requires { curve.check(); }) curve.check();
  }

  Curve curve;
  Per per;
};

struct Map {
  double operator()(double i) const { return std::prev(values.upper_bound(static_cast<int64_t>(i)))->second; }
  void fields(Fields& f) {
    f("values", values, "The value from each count on, such as {0: 0.1, 50: 0.01}.").required();
  }
  void check() const {
    if (!values.contains(0)) throw InputError("a map schedule needs a value for the count 0.");
  }

  std::map<int64_t, double> values;
};

struct Exponential {
  double operator()(double i) const { return initial * std::pow(gamma, i); }
  void fields(Fields& f) {
    f("initial", initial, "The first value.").required().atLeast(0);
    f("gamma", gamma, "The factor from one count to the next.").required().atLeast(0);
  }

  double initial, gamma;
};

struct Inverse {
  double operator()(double i) const { return initial / std::pow(1 + gamma * i, power); }
  void fields(Fields& f) {
    f("initial", initial, "The first value.").required().atLeast(0);
    f("gamma", gamma, "How fast the divisor grows.").required().atLeast(0);
    f("power", power, "The divisor's exponent.");
  }

  double initial, gamma, power = 1;
};

struct Stairs {
  double operator()(double i) const { return initial * std::pow(decayRate, std::floor(i / step)); }
  void fields(Fields& f) {
    f("initial", initial, "The first value.").required().atLeast(0);
    f("decay_rate", decayRate, "The factor at each step.").required().atLeast(0);
    f("step", step, "The count between steps.").required().above(0);
  }

  double initial, decayRate, step;
};

struct Sigmoid {
  double operator()(double i) const { return initial / (1 + std::exp(-gamma * (i - step))); }
  void fields(Fields& f) {
    f("initial", initial, "The upper limit.").required().atLeast(0);
    f("gamma", gamma, "The steepness; negative to fall.").required();
    f("step", step, "The count at which it is halfway.").required();
  }

  double initial, gamma, step;
};

struct Poly {
  double operator()(double i) const { return i >= length ? 0 : initial * std::pow(1 + i / length, power); }
  void fields(Fields& f) {
    f("initial", initial, "The first value.").required().atLeast(0);
    f("power", power, "Negative to fall.").required();
    f("length", length, "The count from which it is 0.").required().atLeast(1);
  }

  double initial, power, length;
};

struct PolynomialDecay {
  double operator()(double i) const { return end + (initial - end) * std::pow(1 - std::min(i / length, 1.0), power); }
  void fields(Fields& f) {
    f("initial", initial, "The first value.").required().atLeast(0);
    f("end", end, "The last value.").atLeast(0);
    f("power", power, "1 falls in a straight line.").atLeast(0);
    f("length", length, "The count at which it reaches the last value.").required().atLeast(1);
  }

  double initial, length, end = 0, power = 1;
};

struct Cycle {
  double operator()(double i) const {
    const double position = std::fmod(i, length);
    const double half = std::floor((length - annealingLength) / 2);
    if (position < 2 * half) return max - (max - initial) * std::abs(position - half) / half;
    return initial * std::pow(annealingDecay, annealingLength - length + position);
  }
  void fields(Fields& f) {
    f("initial", initial, "The first value.").required().atLeast(0);
    f("max", max, "The peak.").required().atLeast(0);
    f("length", length, "Of one cycle.").required().atLeast(2);
    f("annealing_length", annealingLength, "Of the decay that ends a cycle.").atLeast(0);
    f("annealing_decay", annealingDecay, "The factor at each count of that decay.").above(0);
  }
  void check() const {
    if (annealingLength > length) throw InputError(R"("annealing_length" is above "length".)");
  }

  double initial, max, length, annealingLength = 0, annealingDecay = 0.1;
};

struct Cosine {
  double operator()(double i) const {
    if (i < warmUp) return max * (i + 1) / warmUp;
    const double done = std::min(1.0, (i - warmUp) / (length - warmUp));
    return min + (max - min) * (1 + std::cos(std::numbers::pi * done)) / 2;
  }
  void fields(Fields& f) {
    f("max", max, "The peak.").required().atLeast(0);
    f("length", length, "The count at which it reaches min, warm-up included.").required().atLeast(1);
    f("warm_up", warmUp, "The count over which it rises to the peak.").atLeast(0);
    f("min", min, "The last value.").atLeast(0);
  }
  void check() const {
    if (warmUp >= length) throw InputError(R"("warm_up" must be below "length".)");
  }

  double max, length, warmUp = 0, min = 0;
};

struct OneCycle final : ScheduleFunction {
  double at(Clock clock) const override {
    constexpr double kFirstShare = 1.0 / 25;
    const auto rise = [](double done) { return (1 - std::cos(std::numbers::pi * done)) / 2; };
    const double done =
        length ? std::min(1.0, static_cast<double>(clock.iteration) / static_cast<double>(*length)) : clock.share;
    if (done < warmUp) return max * (kFirstShare + (1 - kFirstShare) * rise(done / warmUp));
    return max * rise((1 - done) / (1 - warmUp));
  }
  void fields(Fields& f) override {
    f("max", max, "The peak.").required().atLeast(0);
    f("warm_up", warmUp, "The share of training in which it rises to the peak.").atLeast(0).below(1);
    f("length", length, "The iterations that it spans. By default, those of all epochs.").atLeast(1);
  }

  double max = 0;
  double warmUp = 0.25;
  std::optional<int64_t> length;
};

struct Ramp final : ScheduleFunction {
  explicit Ramp(Schedule target = {}, int64_t length = 1) : base(std::move(target)), iterations(length) {}
  double at(Clock clock) const override {
    return base.at(clock) * std::min(1.0, static_cast<double>(clock.iteration + 1) / static_cast<double>(iterations));
  }
  void fields(Fields& f) override {
    f("base", base, "What it rises to.").required().atLeast(0);
    f("iterations", iterations, "How long that takes.").required().atLeast(1);
  }

  Schedule base;
  int64_t iterations;
};

double real(int64_t count) { return static_cast<double>(count); }

struct WarmUp final : ScheduleFunction {
  explicit WarmUp(double first = 0, int64_t length = 1, Schedule after = {})
      : initial(first), iterations(length), next(std::move(after)) {}
  double at(Clock clock) const override {
    if (clock.iteration >= iterations) return next.at({clock.iteration - iterations, clock.epoch});
    return std::lerp(initial, next.at({0, clock.epoch}), real(clock.iteration) / real(iterations));
  }
  void fields(Fields& f) override {
    f("initial", initial, "The first value.").atLeast(0);
    f("iterations", iterations, "How long it takes to reach the first value of the next schedule.")
        .required()
        .atLeast(1);
    f("next", next, "What follows. Its iterations count from the end of the warm-up.").required().atLeast(0);
  }

  double initial;
  int64_t iterations;
  Schedule next;
};

/// A config is checked when it is built, but a schedule can be asked for its values before that.
template <class Curve>
Schedule checked(Curve curve, Per per) {
  Schedule schedule = Counted(std::move(curve), per);
  validate(schedule);
  return schedule;
}

}  // namespace

Registry<ScheduleFunction>& ScheduleFunction::registry() {
  static Registry<ScheduleFunction> schedules = [] {
    Registry<ScheduleFunction> r("schedule", "type",
                                 [](const Node& node) { return str(node.isNumber() ? "fixed" : ""); });
    r.add<Fixed>("fixed", "A number that does not change.");
    r.add<OneCycle>("one_cycle", "Rises from max / 25 to max, and falls to 0 by the end of training.");
    r.add<Counted<Map>>("map", "The entry with the largest key that is at most i.");
    r.add<Counted<Exponential>>("exponential", "initial gamma^i");
    r.add<Counted<Inverse>>("inverse", "initial / (1 + gamma i)^power");
    r.add<Counted<Stairs>>("step", "initial decay_rate^floor(i / step)");
    r.add<Counted<Sigmoid>>("sigmoid", "initial / (1 + exp(-gamma (i - step)))");
    r.add<Counted<Poly>>("poly", "initial (1 + i / length)^power, and 0 from length on.");
    r.add<Counted<Cycle>>("cycle", "Up from initial to max and back, then a short decay; over and over.");
    r.add<Counted<Cosine>>("cosine", "Linearly up to max, then along half a cosine to min.");
    r.add<Ramp>("ramp", "base min(1, (iteration + 1) / iterations)");
    r.add<Counted<PolynomialDecay>>("polynomial_decay", "end + (initial - end) (1 - i / length)^power");
    r.add<WarmUp>("warm_up", "Linearly from initial to the first value of the next schedule, which then starts.");
    return r;
  }();
  return schedules;
}

std::vector<std::string> enumNames(Per /*per*/) { return {"iteration", "epoch"}; }

Schedule::Schedule(double value) : Handle(Fixed(value)) {}

Schedule Schedule::map(const std::map<int64_t, double>& values, Per per) { return checked(Map{values}, per); }

Schedule Schedule::exponential(double initial, double gamma, Per per) {
  return checked(Exponential{initial, gamma}, per);
}

Schedule Schedule::inverse(double initial, double gamma, double power, Per per) {
  return checked(Inverse{initial, gamma, power}, per);
}

Schedule Schedule::step(double initial, double decayRate, double step, Per per) {
  return checked(Stairs{initial, decayRate, step}, per);
}

Schedule Schedule::sigmoid(double initial, double gamma, double step, Per per) {
  return checked(Sigmoid{initial, gamma, step}, per);
}

Schedule Schedule::poly(double initial, double power, int64_t length, Per per) {
  return checked(Poly{initial, power, real(length)}, per);
}

Schedule Schedule::ramp(Schedule base, int64_t iterations) { return Ramp(std::move(base), iterations); }

Schedule Schedule::cycle(double initial, double max, int64_t length, int64_t annealingLength, double annealingDecay,
                         Per per) {
  return checked(Cycle{initial, max, real(length), real(annealingLength), annealingDecay}, per);
}

Schedule Schedule::oneCycle(double max, double warmUp, std::optional<int64_t> length) {
  OneCycle cycle;
  cycle.max = max;
  cycle.warmUp = warmUp;
  cycle.length = length;
  validate(cycle);
  return cycle;
}

Schedule Schedule::cosine(double max, int64_t length, int64_t warmUp, double min, Per per) {
  return checked(Cosine{max, real(length), real(warmUp), min}, per);
}

Schedule Schedule::polynomialDecay(double initial, double end, double power, int64_t length, Per per) {
  return checked(PolynomialDecay{initial, real(length), end, power}, per);
}

Schedule Schedule::warmUp(double initial, int64_t iterations, Schedule next) {
  return WarmUp(initial, iterations, std::move(next));
}

std::optional<double> Schedule::constant() const {
  const auto* fixed = dynamic_cast<const Fixed*>(pointer().get());
  return fixed == nullptr ? std::nullopt : std::optional(fixed->value);
}

}  // namespace dl4cpp::nn

namespace dl4cpp {

using AnySchedule = nn::Handle<nn::ScheduleFunction>;

void Codec<nn::Schedule>::read(const Node& node, nn::Schedule& schedule) {
  schedule = nn::Schedule(fromNode<AnySchedule>(node).pointer());
}

Node Codec<nn::Schedule>::write(const nn::Schedule& schedule) {
  const std::optional<double> value = schedule.constant();
  return value ? Node(*value) : toNode(schedule.pointer());
}

void Codec<nn::Schedule>::validate(const nn::Schedule& schedule) { dl4cpp::validate(schedule.pointer()); }

Node Codec<nn::Schedule>::schema() {
  return Node::map(
      {{"title", "number or schedule"}, {"anyOf", Node::list({schemaOf<double>(), schemaOf<AnySchedule>()})}});
}

}  // namespace dl4cpp
