#include <gtest/gtest.h>

#include <algorithm>
#include <iostream>
#include <set>
#include <sstream>
#include <utility>

#include "dl4cpp/cli/cli.h"
#include "dl4cpp/run/config.h"
#include "docs/cpp_samples.h"
#include "support/unpacked.h"

// The fenced samples of README.md and docs/*.md.
namespace dl4cpp::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct Block {
  std::string page;
  size_t fence = 0;  ///< The number of the line before the first.
  std::vector<std::string> lines;
};

struct Outcome {
  int status = 0;
  std::string err;
};

Outcome call(const Words& arguments) {
  std::ostringstream out;
  std::ostringstream err;
  const int status = cli::main(arguments, out, err);
  return {status, err.str()};
}

/// The words of each command in a line of shell, up to any redirection or comment.
std::vector<Words> commandsOf(const std::string& line) {
  std::vector<Words> commands(1);
  std::istringstream stream(line);
  bool redirected = false;
  while (stream >> std::ws && !stream.eof() && stream.peek() != '#') {
    std::string word;
    for (char c = 0, quote = 0; stream.get(c) && (quote != 0 || c != ' ');) {
      if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
        quote = quote == 0 ? c : '\0';
      } else {
        word += c;
      }
    }
    redirected |= word == ">" || word == "2>" || word == "<";
    if (word == "&&" || word == "||" || word == "|") {
      commands.emplace_back();
      redirected = false;
    } else if (!redirected) {
      commands.back().push_back(word);
    }
  }
  return commands;
}

/// What a command passes to the program, if it starts it.
std::optional<Words> argumentsOf(const Words& command) {
  const auto isProgram = [](const std::string& word) { return word == "dl4cpp" || word.ends_with("bin/dl4cpp"); };
  auto word = std::ranges::find_if(command, [](const std::string& text) { return text.find('=') == text.npos; });
  if (command.end() - word > 1 && word[0] == "./dev") {
    if (word[1] == "run") return Words(word + 2, command.end());
    if (word[1] != "exec") return std::nullopt;
    word += 2;
  }
  if (word != command.end() && (*word == "mpirun" || *word == "srun")) {
    word = std::find_if(word, command.end(), isProgram);
  }
  if (word == command.end() || !isProgram(*word)) return std::nullopt;
  return Words(word + 1, command.end());
}

/// Only the parser sends the user to the help.
bool isMisuse(const Outcome& outcome) { return outcome.err.find("--help") != std::string::npos; }

/// Works in an empty folder, so that a sample writes nothing into the checkout.
class Samples : public testing::Test {
 protected:
  Samples() { fs::current_path(scratch_.path()); }
  ~Samples() override { fs::current_path(root_); }

  /// Lets samples name files as from the checkout's root or, as a config there does, from `configs`.
  void copyExampleFiles() const {
    for (const fs::path folder : {"configs", "configs/data", "examples"}) {
      fs::copy(root_ / folder, folder.filename(), fs::copy_options::recursive);
    }
    fs::copy(pretrained_ / "gpt2", "distilgpt2");
  }

  std::vector<Block> blocks(const std::string& language) const {
    std::set<fs::path> pages{"README.md"};
    for (const fs::path& file : fs::directory_iterator(root_ / "docs")) {
      if (file.extension() == ".md") pages.insert("docs" / file.filename());
    }
    std::vector<Block> found;
    for (const fs::path& page : pages) {
      std::istringstream text(readFile(root_ / page));
      bool inside = false;
      size_t number = 0;
      for (std::string line; std::getline(text, line);) {
        ++number;
        inside = inside && !line.ends_with("```");
        if (inside) found.back().lines.push_back(line);
        if (line.ends_with("```" + language)) {
          found.push_back({page.string(), number});
          inside = true;
        }
      }
    }
    return found;
  }

  /// A config of the checkout that a command names must be there, and take the command's `--set`.
  void checkConfigOf(const Words& arguments) const {
    if (arguments.size() < 2 || !arguments[1].ends_with(".yaml")) return;
    if (!arguments[1].starts_with("configs/") && !arguments[1].starts_with("bench/")) return;
    std::vector<run::Override> settings;
    for (size_t i = 1; i < arguments.size(); ++i) {
      if (arguments[i - 1] == "--set") settings.emplace_back(arguments[i]);
    }
    EXPECT_NO_THROW(run::Config::read(root_ / arguments[1], settings));
  }

 private:
  fs::path root_ = fs::current_path();
  fs::path pretrained_ = pretrainedModels();
  Scratch scratch_;
};

TEST_F(Samples, CppRuns) {
  copyExampleFiles();
  ASSERT_FALSE(kCppSamples.empty());
  std::ostringstream printed;
  std::streambuf* const console = std::cout.rdbuf(printed.rdbuf());
  for (const CppSample& sample : kCppSamples) EXPECT_NO_THROW(sample.run()) << sample.place;
  std::cout.rdbuf(console);
}

/// Reads every block. Also builds a model that stands alone, and trains one whose data is at hand.
TEST_F(Samples, YamlLoadsAndTrains) {
  copyExampleFiles();
  for (const Block& block : blocks("yaml")) {
    SCOPED_TRACE(str(block.page, ':', block.fence));
    const fs::path file = fs::path(block.page).stem().concat(".yaml");
    // With the line numbers of the page.
    writeFile(file, std::string(block.fence, '\n') + join(block.lines, "\n"));
    Node tree = readYaml(file);
    if (tree.isList()) tree = Node::map({{"model", Node::map({{"layers", tree}})}});
    const Node* model = tree.find("model");
    const Node* data = tree.find("data");
    const Node* source = data != nullptr ? data->find("train") : nullptr;
    const Node* path = source != nullptr ? source->find("path") : nullptr;

    Outcome outcome;
    if (model != nullptr && path != nullptr && fs::exists(path->asPath())) {
      outcome = call({"train", file, "--out", "runs" / file.stem(), "--overwrite"});
    } else if (model != nullptr && model->find("inputs") != nullptr && data == nullptr) {
      outcome = call({"summary", file});
    } else {
      if (model == nullptr) tree.set("model", parseYaml("layers: [output]"));
      EXPECT_NO_THROW(run::Config::fromTree(tree));
    }
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
  EXPECT_GT(readJson("runs/README/evaluation.json").at("accuracy").asDouble(), 0.85);
}

/// In the empty folder, a command that the parser accepts goes no further than its first file.
TEST_F(Samples, TheParserAcceptsEveryCommand) {
  ASSERT_TRUE(isMisuse(call({"train", "run.yaml", "--no-such-option"})));
  int count = 0;
  for (const Block& block : blocks("sh")) {
    std::string line;
    for (size_t i = 0; i < block.lines.size(); ++i) {
      line += block.lines[i];
      if (line.ends_with('\\')) {
        line.pop_back();
        continue;
      }
      SCOPED_TRACE(str(block.page, ':', block.fence + 1 + i));
      for (const Words& command : commandsOf(std::exchange(line, {}))) {
        const std::optional<Words> arguments = argumentsOf(command);
        if (!arguments) continue;
        const Outcome outcome = call(*arguments);
        EXPECT_FALSE(isMisuse(outcome)) << outcome.err;
        checkConfigOf(*arguments);
        ++count;
      }
    }
  }
  EXPECT_GT(count, 0);
}

TEST(ShellLines, GiveTheProgramsArguments) {
  const auto last = [](const std::string& line) { return argumentsOf(commandsOf(line).back()); };
  EXPECT_EQ(last("dl4cpp train --set 'a={b: c}'  # why"), (Words{"train", "--set", "a={b: c}"}));
  EXPECT_EQ(last("./dev build && A=1 ./dev run schema > schema.json"), Words{"schema"});
  EXPECT_EQ(last("./dev exec mpirun -np 2 build/bin/dl4cpp train"), Words{"train"});
  EXPECT_EQ(last("cd dl4cpp"), std::nullopt);
  EXPECT_EQ(last("./dev test"), std::nullopt);
}

}  // namespace
}  // namespace dl4cpp::test
