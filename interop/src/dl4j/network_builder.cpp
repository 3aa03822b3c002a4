#include "dl4j/network_builder.h"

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

/// Returns whether the last axis of DL4J's array is another than that of the features or channels.
bool endsInSpaceOrTime(const Form& form) { return form.axes > 0 && !isChannelsLast(form) && form.stepsAreRows != true; }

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
    Form out = mapped.out;
    if (out.foldedFrom.empty() && mapped.reference.empty()) out.foldedFrom = form(inputs.front()).foldedFrom;
    learn(out.stepsAreRows, form(inputs.front()).stepsAreRows);
    if (!forms_.emplace(own, std::move(out)).second) throw InputError(str("two vertices are named ", quote(own)));
    links_.push_back({own, std::move(mapped), std::exchange(inputs, {own})});
    spread(links_.back());
  }
}

std::vector<std::string> NetworkBuilder::namesWith(bool MappedLayer::* flag) const {
  std::vector<std::string> names;
  for (const Link& link : links_) {
    if (link.mapped.*flag) names.push_back(link.name);
  }
  return names;
}

bool NetworkBuilder::spread(const Link& link) {
  const Keeps keeps = link.mapped.keeps;
  Form& out = forms_.at(link.name);
  const Form outBefore = out;
  bool learnt = false;
  if (keeps == Keeps::SumOfSizes) shareSum(link);
  for (size_t i = 0; i < link.inputs.size(); ++i) {
    const Form before = form(link.inputs[i]);
    Form& in = forms_.at(link.inputs[i]);
    if (i < link.mapped.inputSizes.size()) learn(in.size, {link.mapped.inputSizes[i]});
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

void NetworkBuilder::append(nn::Architecture& model, const std::string& name, nn::AnyLayer layer,
                            std::vector<std::string> inputs) {
  if (inputs.size() == 1 && !form(name).foldedFrom.empty()) layer = wrapped("time_distributed", layer);
  model.layers.push_back({name, std::move(layer), std::move(inputs)});
  model.parameterOrder.push_back(name);
}

std::string NetworkBuilder::appendHelper(nn::Architecture& model, const std::string& name, nn::AnyLayer layer,
                                         const std::string& input) {
  std::string own = unusedName(str(name, '_', nn::Layer::registry().nameOf(*layer)));
  forms_[own] = {.foldedFrom = form(input).foldedFrom};
  append(model, own, std::move(layer), {input});
  return own;
}

void NetworkBuilder::appendOnLastAxis(nn::Architecture& model, const Link& link) {
  const int axes = *form(link.name).axes;
  const std::string& input = link.inputs.front();
  const std::string turned = appendHelper(model, link.name, rotation(axes, false), input);
  const std::string result = appendHelper(model, link.name, link.mapped.layer, turned);
  if (axes > 1) return append(model, link.name, rotation(axes, true), {result});
  // A sequence that is turned loses its mask.
  append(model, link.name, maskOf(input).layer, {appendHelper(model, link.name, rotation(axes, true), result), input});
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

  for (const std::string& name : outputs) model.outputs.push_back(trailers_.contains(name) ? trailers_[name] : name);
  std::map<std::string, std::string> passedOn;
  for (Link& link : links_) {
    auto& [name, mapped, inputs] = link;
    for (std::string& input : inputs) {
      const Form& given = form(input);
      if (passedOn.contains(input)) input = passedOn[input];
      // DL4J hands its array as it is to a layer that expects the other layout, which takes another axis for channels.
      if (given.axes > 0 && mapped.in.channelsLast == !isChannelsLast(given)) {
        input = appendHelper(model, name, rotation(*given.axes, isChannelsLast(given)), input);
      }
    }
    if (!mapped.layer && std::ranges::count(model.outputs, name) > 0) mapped.layer = makeLayer("activation");
    if (!mapped.layer) {
      passedOn[name] = inputs.front();
      continue;
    }
    if (!mapped.reference.empty()) {
      inputs.push_back(passedOn.contains(mapped.reference) ? passedOn[mapped.reference] : mapped.reference);
    }
    if (mapped.actsOnLastAxis && endsInSpaceOrTime(form(name))) {
      appendOnLastAxis(model, link);
    } else {
      append(model, name, std::move(mapped.layer), inputs);
    }
  }

  for (const std::string& name : model.outputs) {
    if (isChannelsLast(form(name))) model.channelsLastOutputs.push_back(name);
  }
  return model;
}

}  // namespace dl4cpp::interop::dl4j
