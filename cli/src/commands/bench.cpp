#include <algorithm>

#include <charconv>
#include <cmath>

#include "commands/commands.h"
#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/run/benchmark.h"

namespace dl4cpp::cli {
namespace {

/// Reads `[NAME=]3x224x224`.
std::pair<std::string, nd::Shape> parseInputShape(const std::string& argument) {
  const size_t equals = argument.rfind('=');
  const size_t start = equals == std::string::npos ? 0 : equals + 1;
  nd::Shape shape;
  const char* const end = argument.data() + argument.size();
  for (const char* at = argument.data() + start;; ++at) {
    int32_t size = 0;
    at = std::from_chars(at, end, size).ptr;
    if (size < 1 || (at != end && *at != 'x')) {
      throw InputError({"--input-shape " + argument}, "give the shape that summary shows, with a number for each ?.");
    }
    shape.push_back(size);
    if (at == end) return {start == 0 ? "" : argument.substr(0, equals), shape};
  }
}

double examplesPerSecond(const run::BenchmarkResult& result, int64_t batchSize) {
  return 1000 * static_cast<double>(batchSize) / result.quantile(0.5);
}

std::string jsonOf(const run::BenchmarkResult& result, int64_t batchSize) {
  Node json = Node::map({{"step_ms", result.quantile(0.5)},
                         {"first_score", toNode(result.firstScore)},
                         {"last_score", toNode(result.lastScore)},
                         {"steps", result.milliseconds.size()},
                         {"first_step_ms", result.firstMilliseconds},
                         {"examples_per_second", examplesPerSecond(result, batchSize)},
                         {"batch_size", batchSize},
                         {"threads", nd::threadCount()},
                         {"ranks", nn::Cluster::world().size()},
                         {"precision", toNode(result.precision)}});
  if (const auto steps = static_cast<double>(result.profiledSteps); steps > 0) {
    Node& ops = json.set("profile", Node::list());
    for (const nd::Profiler::Entry& entry : result.profile.entries()) {
      ops.push(Node::map({{"op", entry.op},
                          {"kernel", entry.kernel},
                          {"calls_per_step", static_cast<double>(entry.calls) / steps},
                          {"ms_per_step", 1000 * entry.seconds / steps}}));
    }
  }
  return toJsonLine(json) + '\n';
}

std::string textOf(const run::BenchmarkResult& result, int64_t batchSize) {
  const auto milliseconds = [&](double fraction) { return significant(result.quantile(fraction), 4); };
  std::string text = str(milliseconds(0.5), " ms a step, ", grouped(std::llround(examplesPerSecond(result, batchSize))),
                         " examples/s (batch of ", batchSize, ", ", workers(), ", ", toNode(result.precision), ")\n");
  text +=
      str("The median of ", counted(std::ssize(result.milliseconds), "step"), "; 80% took ", milliseconds(0.1), " to ",
          milliseconds(0.9), " ms. The first, which compiles, took ", fixed(result.firstMilliseconds, 0), " ms.\n");
  if (result.lastScore) {
    text += str("The score went from ", significant(*result.firstScore, 4), " to ", significant(*result.lastScore, 4),
                ".\n");
  }
  if (result.profiledSteps > 0)
    text += str("\nOver ", counted(result.profiledSteps, "more step"), ":\n", result.profile.report());
  return text;
}

}  // namespace

void BenchCommand::run(Console& console) const {
  fetch(config, console);
  const Node tree =
      run::Model::isModel(config) ? Node::map({{"model", Node::map({{"from", config.string()}})}}) : readYaml(config);
  run::Config given = withModelFetched(run::Config::fromTree(tree, overridesOf(settings)), console);
  if (!precision.empty()) given.train.precision = fromNode<nd::Precision>(Node().set("precision", precision));
  run::BenchmarkOptions options{.seconds = seconds, .inference = inference, .profile = profile, .observer = &console};
  std::ranges::transform(inputShapes, std::back_inserter(options.inputShapes), parseInputShape);

  const run::BenchmarkResult result = run::benchmark(given, options);
  console.print((json ? jsonOf : textOf)(result, given.train.batchSize));
}

}  // namespace dl4cpp::cli
