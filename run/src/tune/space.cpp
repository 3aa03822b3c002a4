#include "tune/space.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "config/key_paths.h"
#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/nn/updater.h"

namespace dl4cpp::run {
namespace {

/// Finds ranges around the values of a config's tree.
class ImpliedRanges {
 public:
  explicit ImpliedRanges(const Node& tree) : tree_(tree) {
    addRate();
    const int64_t batch = tree.at("train").at("batch_size").asInt();
    if (batch >= 4) choose("train.batch_size", {batch / 2, batch, 2 * batch});
    if (const Node* layers = find(tree, "model.layers")) addModel(*layers);
  }

  Named<Range> ranges;

 private:
  void choose(const std::string& key, std::vector<Node> choices) {
    ranges.emplace_back(key, Range{std::move(choices)});
  }

  /// Returns false, and does nothing, unless the key is a number above 0.
  bool scale(const std::string& key, double down, double up) {
    const Node* own = find(tree_, key);
    if (own == nullptr || !own->isNumber() || own->asDouble() <= 0) return false;
    ranges.emplace_back(key, Range{.min = own->asDouble() / down, .max = own->asDouble() * up, .log = true});
    return true;
  }

  void addRate() {
    for (const char* updater : {"train.updater", "model.defaults.updater"}) {
      for (const char* rate : {".learning_rate", ".learning_rate.max", ".learning_rate.initial"}) {
        if (scale(str(updater, rate), 3, 6)) return;
      }
    }
    // The model in `from` has an updater of its own, which the first trial keeps.
    if (find(tree_, "model.from") == nullptr || find(tree_, "train.updater") != nullptr) return;
    choose("train.updater", {toNode(nn::AnyUpdater(nn::Adam(1e-4))), toNode(nn::AnyUpdater(nn::Adam(5e-4))),
                             toNode(nn::AnyUpdater(nn::Adam(2e-3)))});
  }

  void addModel(const Node& layers) {
    bool decays = false;
    for (const char* key : {"decoupled_weight_decay", "weight_decay", "l2"})
      decays = scale(str("model.defaults.", key), 8, 5) || decays;
    if (!decays)
      ranges.emplace_back("model.defaults.decoupled_weight_decay", Range{.min = 1e-3, .max = 0.5, .log = true});

    // Where layers are joined, their widths may have to agree.
    const bool chain = std::ranges::all_of(layers.items(), [](const Node& layer) {
      return layer.find("inputs") == nullptr || layer.at("inputs").size() < 2;
    });
    // The last layer with weights has the size of the labels.
    const bool endsInWeights = layers.size() > 0 && layers.items().back().find("has_bias") != nullptr;
    for (size_t i = 0; i < layers.size(); ++i) {
      addLayer(layers.items()[i], str("model.layers.", i, '.'), chain && i + (endsInWeights ? 1 : 2) < layers.size());
    }
  }

  void addLayer(const Node& layer, const std::string& prefix, bool resizable) {
    for (const char* key : {"drop_rate", "hidden_drop_rate", "index_drop_rate"}) {
      const Node* own = layer.find(key);
      if (own != nullptr) ranges.emplace_back(prefix + key, Range{.min = 0, .max = 0.15 + 0.85 * own->asDouble()});
    }
    if (layer.find("shrinkage") != nullptr) ranges.emplace_back(prefix + "shrinkage", Range{.min = 0, .max = 0.95});
    scale(prefix + "frequency_stddev", 3, 4);
    const bool hasL1 = scale(prefix + "l1", 5, 5);
    if (resizable && layer.at("type") == "dense" && layer.find("n_out") != nullptr) {
      const int64_t width = layer.at("n_out").asInt();
      choose(prefix + "n_out", {(width + 1) / 2, width, 2 * width, 4 * width});
    }
    if (const Node* hidden = layer.find("hidden"); hidden != nullptr && hidden->size() > 0) {
      const int64_t width = hidden->items()[0].asInt();
      const auto sizes = [](size_t depth, int64_t each) { return Node::listOf(std::vector(depth, each)); };
      choose(prefix + "hidden", {sizes(2, width), sizes(3, (width + 1) / 2), sizes(3, width), sizes(2, 2 * width)});
      if (!hasL1) ranges.emplace_back(prefix + "l1", Range{.min = 1e-7, .max = 1e-4, .log = true});
      choose(prefix + "hidden_activation", {"relu", "gelu"});
      // The best trials are averaged in the end, so each can be smaller and there can be more.
      if (layer.at("members").asInt() > 2) choose(prefix + "members", {2});
    }
  }

  const Node& tree_;
};

/// Three digits keep a config readable, and are all that a search can tell apart.
Node numberAt(const Range& range, double at, bool whole) {
  const double low = range.min.value() - (whole && !range.log ? 0.5 : 0);
  const double high = range.max.value() + (whole && !range.log ? 0.5 : 0);
  const double value = range.log ? low * std::pow(high / low, at) : low + (high - low) * at;
  if (whole)
    return std::clamp(std::llround(value), std::llround(std::ceil(range.min.value())),
                      std::llround(std::floor(range.max.value())));
  const int digits = 3 + static_cast<int>(std::max(0.0, std::log10(std::abs(high) / (high - low))));
  return std::clamp(Node::scalar(significant(value, digits)).asDouble(), low, high);
}

/// This is the inverse of `numberAt` and `choiceAt`. It gives nothing for a value that the range does not hold.
std::optional<double> coordinateOf(const Range& range, const Node* value) {
  if (value == nullptr) return std::nullopt;
  if (!range.choices.empty()) {
    const auto index = static_cast<double>(std::ranges::find(range.choices, *value) - range.choices.begin());
    const double at = (index + 0.5) / static_cast<double>(range.choices.size());
    return at < 1 ? std::optional(at) : std::nullopt;
  }
  const auto warp = [&](double number) { return range.log ? std::log(number) : number; };
  const double low = warp(range.min.value());
  const double at = (warp(value->asDouble()) - low) / (warp(range.max.value()) - low);
  return at >= 0 && at <= 1 ? std::optional(at) : std::nullopt;
}

}  // namespace

Space::Space(const Config& config) : name_(config.name), implied_(!config.tune || config.tune->space.empty()) {
  Config plain = config;
  plain.tune.reset();
  if (!plain.train.updater && !plain.model.pretrained && !plain.model.architecture.defaults.updater)
    plain.train.updater = nn::Adam();
  tree_ = toNode(plain);
  if (!implied_) {
    // A config holds its blocks written out, and the space may name their arguments.
    if (const Node* model = config.source.find("model"); model != nullptr && model->find("blocks") != nullptr) {
      for (const char* key : {"blocks", "layers"}) {
        if (model->find(key) != nullptr) tree_.find("model")->set(key, model->at(key));
      }
    }
    for (const auto& [key, range] : config.tune.value().space) axes_.push_back(checked(key, range, config));
    return;
  }
  for (const auto& [key, range] : ImpliedRanges(tree_).ranges)
    axes_.push_back({.key = key, .range = range, .own = coordinateOf(range, find(tree_, key))});
}

Space::Axis Space::checked(const std::string& key, const Range& range, const Config& config) const {
  const Node* stated = nearest(config.source, "tune.space").find(key);
  const auto fail = [&](const std::string& message) {
    const Location& location = stated != nullptr ? stated->keyLocation() : config.source.location();
    throw InputError(location.place(key), str(quote(key), " cannot be tuned so: ", message));
  };
  for (const char* fixed :
       {"seed", "tune", "data.test", "data.validation", "data.folds", "data.train.label", "data.train.path"}) {
    if (key == fixed || key.starts_with(str(fixed, '.')) || str(fixed).starts_with(key + '.')) {
      fail("all trials must be scored on the same examples.");
    }
  }
  const auto errorOf = [&](const Node& value) -> std::string {
    try {
      configWith({{key, value}});
      return {};
    } catch (const InputError& error) {
      return error.message();
    }
  };
  // A key that refuses a fraction takes whole numbers.
  const double least = range.min.value_or(0);
  const bool whole = range.choices.empty() &&
                     !errorOf(least + std::min(0.37, (range.max.value_or(0) - least) / std::numbers::pi)).empty();
  if (whole && errorOf(std::llround(std::ceil(least))).empty() && std::ceil(least) > range.max)
    fail("no whole number lies in its range.");
  for (const Node& value :
       range.choices.empty() ? std::vector{numberAt(range, 0, whole), numberAt(range, 1, whole)} : range.choices) {
    if (const std::string error = errorOf(value); !error.empty()) fail(error);
  }
  return {key, range, whole};
}

std::vector<Dimension> Space::dimensions() const {
  std::vector<Dimension> all;
  for (const Axis& axis : axes_) all.push_back({axis.range.choices.size(), axis.own});
  return all;
}

Named<Node> Space::settingsAt(const Point& point) const {
  Named<Node> settings;
  for (size_t i = 0; i < point.size(); ++i) {
    const auto& [key, range, whole, own] = axes_.at(i);
    const size_t count = range.choices.size();
    settings.emplace_back(key,
                          count == 0 ? numberAt(range, point[i], whole) : range.choices[choiceAt(point[i], count)]);
  }
  return settings;
}

Config Space::configWith(const Named<Node>& settings) const {
  std::vector<Override> overrides;
  for (const auto& [key, value] : settings) overrides.emplace_back(str(key, '=', toString(value)));
  Config config = Config::fromTree(tree_, overrides);
  config.name = name_;
  return config;
}

}  // namespace dl4cpp::run
