#include "tensorflow/node_table.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "dl4cpp/nd/op.h"
#include "errors.h"
#include "tensorflow/mapper.h"

namespace dl4cpp::interop::tensorflow {

const Port& NodeTable::Node::input(size_t index) const {
  if (index >= inputs.size()) throw InputError(str("node ", quote(def->name), " has too few inputs for ", def->op));
  return inputs[index];
}

NodeTable::NodeTable(const FunctionDef& function, const GraphDef& graph) : graph_(graph) {
  for (const std::string& name : function.arguments) ends_.push_back({.name = name, .op = std::string(kArgument)});
  ends_.push_back({.name = "#results", .op = std::string(kResults), .inputs = function.results});
  for (size_t i = 0; i < function.arguments.size(); ++i) add(ends_[i]);
  for (const NodeDef& def : function.nodes) add(def);
  add(ends_.back());

  for (Node& node : nodes_) {
    for (const std::string& input : node.def->inputs) {
      const Port port = inPart("node", node.def->name, [&] { return find(input); });
      if (port.output == Port::kControl) {
        node.controls.push_back(port.node);
      } else {
        node.inputs.push_back(port);
      }
    }
  }
  findFrames();
}

void NodeTable::add(const NodeDef& def) {
  require(!def.name.empty(), "a node has no name");
  if (!numbers_.emplace(def.name, size()).second) throw InputError(str("two nodes are named ", quote(def.name)));
  nodes_.push_back({.def = &def});
}

Port NodeTable::find(std::string_view reference) const {
  const bool isControl = reference.starts_with('^');
  const std::string_view text = reference.substr(isControl ? 1 : 0);
  const size_t first = text.find(':');
  const size_t last = text.rfind(':');
  const auto found = numbers_.find(text.substr(0, first));
  if (found == numbers_.end()) throw InputError(str("there is no node named ", quote(text.substr(0, first))));
  Port port{found->second, isControl ? Port::kControl : 0};
  if (isControl || first == std::string_view::npos) return port;

  const auto [end, error] = std::from_chars(text.data() + last + 1, text.data() + text.size(), port.output);
  if (error != std::errc() || end != text.data() + text.size() || port.output < 0 || port.output > 1 << 24) {
    throw InputError(str(quote(reference), " does not end in the number of an output"));
  }
  if (first == last) return port;
  const std::string_view output = text.substr(first + 1, last - first - 1);
  const std::string& op = nodes_[port.node].def->op;
  if (const auto function = graph_.library.find(op); function != graph_.library.end()) {
    const std::vector<std::string>& names = function->second.resultNames;
    port.output += static_cast<int>(std::ranges::find(names, output) - names.begin());
  } else if (const Mapper* mapper = findMapper(op)) {
    port.output += mapper->outputIndex(output);
  }
  return port;
}

std::vector<int> NodeTable::sourcesOf(int node) const {
  std::vector<int> sources;
  for (const Port& input : nodes_[node].inputs) sources.push_back(input.node);
  sources.insert(sources.end(), nodes_[node].controls.begin(), nodes_[node].controls.end());
  return sources;
}

std::vector<int> NodeTable::inOrder(const std::vector<int>& roots, const Needs& needs) const {
  struct Step {
    int node;
    bool isLeaving;
  };
  std::vector<Step> steps;  // Not the call stack, which a long chain of nodes would overflow.
  const auto push = [&](const std::vector<int>& nodes) {
    for (size_t i = nodes.size(); i-- > 0;) steps.push_back({nodes[i], false});
  };
  std::unordered_map<int, bool> isDone;
  std::vector<int> order;
  for (push(roots); !steps.empty();) {
    const Step step = steps.back();
    steps.pop_back();
    if (step.isLeaving) {
      isDone[step.node] = true;
      order.push_back(step.node);
    } else if (const auto [entry, isNew] = isDone.try_emplace(step.node, false); isNew) {
      steps.push_back({step.node, true});
      push(needs(step.node));
    } else if (!entry->second) {
      throw InputError(
          str("node ", quote(nodes_[step.node].def->name), " depends on itself, in a cycle that is no loop"));
    }
  }
  return order;
}

int NodeTable::pastIdentities(int node) const {
  for (int steps = 0; steps < size() && nodes_[node].is("Identity"); ++steps) node = nodes_[node].input(0).node;
  return node;
}

bool NodeTable::isLoopMerge(int node) const {
  const auto comesBack = [&](const Port& input) { return nodes_[input.node].is("NextIteration"); };
  return nodes_[node].is("Merge") && std::ranges::any_of(nodes_[node].inputs, comesBack);
}

bool NodeTable::isLoopSwitch(int node) const {
  return nodes_[node].is("Switch") && nodes_[nodes_[node].input(1).node].is("LoopCond");
}

int NodeTable::mergeBehind(int exit) const {
  const int choice = pastIdentities(nodes_[exit].input(0).node);
  const int merge = isLoopSwitch(choice) ? pastIdentities(nodes_[choice].input(0).node) : choice;
  require(merge != choice && isLoopMerge(merge), "node ", quote(nodes_[exit].def->name),
          " is an Exit that does not follow the Merge and the Switch of a loop");
  return merge;
}

const std::string& NodeTable::frameName(int enter) const {
  const NodeDef& def = *nodes_[enter].def;
  require(def.attributes.has("frame_name"), "node ", quote(def.name), " has no frame_name");
  return def.attributes.text("frame_name");
}

const NodeTable::Frame& NodeTable::frameOf(int merge) const {
  return frames_.at(frameName(nodes_[merge].inputs[0].node));
}

void NodeTable::findFrames() {
  for (int node = 0; node < size(); ++node) {
    if (nodes_[node].is("Enter")) frames_[frameName(node)].enters.push_back(node);
    if (!isLoopMerge(node)) continue;
    std::vector<Port>& inputs = nodes_[node].inputs;
    if (nodes_[inputs[0].node].is("NextIteration")) std::ranges::reverse(inputs);
    require(inputs.size() == 2 && nodes_[inputs[0].node].is("Enter"), "node ", quote(nodes_[node].def->name),
            " must merge one Enter with one NextIteration");
    frames_[frameName(inputs[0].node)].merges.push_back(node);
  }
  for (int node = 0; node < size(); ++node) {
    const int merge = isLoopSwitch(node) ? pastIdentities(nodes_[node].input(0).node) : node;
    if (merge == node || !isLoopMerge(merge)) continue;
    const std::string& name = frameName(nodes_[merge].inputs[0].node);
    int& condition = frames_[name].condition;
    require(condition < 0 || condition == nodes_[node].inputs[1].node, "the loop ", quote(name), " has two conditions");
    condition = nodes_[node].inputs[1].node;
  }

  std::vector<int> all(size());
  std::iota(all.begin(), all.end(), 0);
  const auto forward = [&](int node) {
    return isLoopMerge(node) ? std::vector{nodes_[node].inputs[0].node} : sourcesOf(node);
  };
  for (const int number : inOrder(all, forward)) {
    Node& node = nodes_[number];
    for (const int source : forward(number)) node.depth = std::max(node.depth, nodes_[source].depth);
    node.depth += node.is("Enter") ? 1 : node.is("Exit") ? -1 : 0;
  }
}

}  // namespace dl4cpp::interop::tensorflow
