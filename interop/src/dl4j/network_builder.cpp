#include "dl4j/network_builder.h"

#include <numeric>
#include <ranges>

#include "dl4j/layers/mappers.h"

namespace dl4cpp::interop::dl4j {
namespace {

template <class T>
void learn(std::optional<T>& fact, const std::optional<T>& from) {
  if (!fact) fact = from;
}

template <class T>
void share(std::optional<T>& a, std::optional<T>& b) {
  learn(a, b);
  learn(b, a);
}

void learn(Form& form, const Form& from) {
  learn(form.axes, from.axes);
  learn(form.size, from.size);
  learn(form.channelsLast, from.channelsLast);
  learn(form.extent, from.extent);
}

bool isChannelsLast(const Form& form) { return form.axes > 0 && form.channelsLast.value_or(false); }

/// This serves a layer that expects the other layout. DL4J hands it the array as it is, and so it takes another axis
/// for the channels.
nn::AnyLayer inOtherLayout(const Form& given) {
  nd::Axes axes(*given.axes + 1);
  std::iota(axes.begin(), axes.end(), 1);
  std::ranges::rotate(axes, isChannelsLast(given) ? axes.begin() + 1 : axes.end() - 1);
  return makeLayer("permute", {{"axes", toNode(axes)}});
}

}  // namespace

void requireFewVertices(size_t count) {
  constexpr size_t kLimit = 10'000;
  if (count > kLimit) throw InputError(str("the network is past the limit of ", kLimit, " layers and vertices"));
}

NetworkBuilder::NetworkBuilder(std::vector<std::string> inputs) : inputs_(std::move(inputs)) {
  for (const std::string& name : inputs_) forms_[name] = {};
}

const Form& NetworkBuilder::form(const std::string& name) const {
  const auto found = forms_.find(name);
  if (found == forms_.end()) throw InputError(str("the network has no vertex ", quote(name)));
  return found->second;
}

std::string NetworkBuilder::unusedName(const std::string& wanted) const {
  std::string name = wanted;
  for (size_t number = forms_.size(); forms_.contains(name); ++number) name = str(wanted, '_', number);
  return name;
}

void NetworkBuilder::add(const std::string& name, MappedLayers chain, std::vector<std::string> inputs) {
  for (std::string& input : inputs) {
    if (trailers_.contains(input)) input = trailers_[input];
  }
  requireFewVertices(links_.size() + chain.size());
  const MappedLayer* named = &chain.back() - (chain.back().trails ? 1 : 0);
  for (MappedLayer& mapped : chain) {
    const std::string type = mapped.layer ? nn::Layer::registry().nameOf(*mapped.layer) : "input";
    const std::string own = &mapped == named ? name : unusedName(str(name, '_', type));
    if (forms_.contains(mapped.reference)) learn(forms_[mapped.reference].axes, {1});
    if (mapped.trails) trailers_[name] = own;
    if (mapped.hasIdleState) withIdleState_.insert(own);
    Form out = mapped.out;
    if (out.foldedFrom.empty() && mapped.reference.empty()) out.foldedFrom = form(inputs.front()).foldedFrom;
    if (!forms_.emplace(own, std::move(out)).second) throw InputError(str("two vertices are named ", quote(own)));
    links_.push_back({own, std::move(mapped), std::exchange(inputs, {own})});
    spread(links_.back());
  }
}

bool NetworkBuilder::spread(const Link& link) {
  const Keeps keeps = link.mapped.keeps;
  Form& out = forms_.at(link.name);
  const Form outBefore = out;
  bool learnt = false;
  if (keeps == Keeps::SumOfSizes) shareSum(link);
  for (const std::string& name : link.inputs) {
    const Form before = form(name);
    Form& in = forms_.at(name);
    learn(in, link.mapped.in);
    if (keeps == Keeps::Size || keeps == Keeps::Both) share(in.size, out.size);
    if (keeps != Keeps::Size && keeps != Keeps::Nothing) {
      share(in.axes, out.axes);
      share(in.channelsLast, out.channelsLast);
    }
    learnt = learnt || in != before;
  }
  return learnt || out != outBefore;
}

void NetworkBuilder::shareSum(const Link& link) {
  int64_t known = 0;
  std::vector<Form*> open;
  for (const std::string& name : link.inputs) {
    const std::optional<int64_t>& size = form(name).size;
    if (!size) open.push_back(&forms_.at(name));
    if (__builtin_add_overflow(known, size.value_or(0), &known)) throw InputError("the merged sizes are too large");
  }
  std::optional<int64_t>& total = forms_.at(link.name).size;
  if (open.empty()) learn(total, {known});
  if (open.size() == 1 && total > known) open.front()->size = *total - known;
}

nn::InputType NetworkBuilder::inferredType(const std::string& input) const {
  const Form& known = form(input);
  const nd::Shape unknown(known.axes.value_or(0), nn::kUnknown);
  return {known.size.value_or(nn::kUnknown), known.extent.value_or(unknown), isChannelsLast(known)};
}

nn::Architecture NetworkBuilder::finish(const std::vector<std::string>& outputs, const nn::InputTypes& inputTypes) {
  for (bool learnt = true; learnt;) {
    learnt = false;
    for (const Link& link : links_ | std::views::reverse) learnt = spread(link) || learnt;
    for (const Link& link : links_) learnt = spread(link) || learnt;
  }

  nn::Architecture model;
  if (!inputTypes.empty() && inputTypes.size() != inputs_.size()) {
    throw InputError(str(inputTypes.size(), " input types were given, but the network's inputs are ", inputs_));
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    model.inputs.emplace_back(inputs_[i], inputTypes.empty() ? inferredType(inputs_[i]) : inputTypes[i]);
  }

  const auto append = [&](const std::string& name, nn::AnyLayer layer, std::vector<std::string> inputs) {
    if (inputs.size() == 1 && !form(name).foldedFrom.empty()) layer = wrapped("time_distributed", layer);
    model.layers.push_back({name, std::move(layer), std::move(inputs)});
    model.parameterOrder.push_back(name);
  };
  std::map<std::string, std::string> passedOn;
  for (auto& [name, mapped, inputs] : links_) {
    for (std::string& input : inputs) {
      const Form& given = form(input);
      if (passedOn.contains(input)) input = passedOn[input];
      if (given.axes > 0 && mapped.in.channelsLast == !isChannelsLast(given)) {
        const std::string moved = unusedName(name + "_permute");
        forms_[moved] = {.foldedFrom = given.foldedFrom};
        append(moved, inOtherLayout(given), {std::exchange(input, moved)});
      }
    }
    if (!mapped.layer && std::ranges::count(outputs, name) > 0) mapped.layer = makeLayer("activation");
    if (!mapped.layer) {
      passedOn[name] = inputs.front();
      continue;
    }
    if (!mapped.reference.empty()) {
      inputs.push_back(passedOn.contains(mapped.reference) ? passedOn[mapped.reference] : mapped.reference);
    }
    append(name, std::move(mapped.layer), inputs);
  }

  model.outputs = outputs;
  for (const std::string& name : outputs) {
    if (isChannelsLast(form(name))) model.channelsLastOutputs.push_back(name);
  }
  return model;
}

}  // namespace dl4cpp::interop::dl4j
