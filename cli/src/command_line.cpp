#include <CLI/CLI.hpp>
#include <sstream>

#include "commands/commands.h"
#include "dl4cpp/cli/cli.h"
#include "dl4cpp/core/error.h"
#include "dl4cpp/core/internal/placing.h"
#include "dl4cpp/core/text.h"
#include "dl4cpp/interop/dl4j.h"
#include "dl4cpp/nd/execution.h"
#include "dl4cpp/nn/cluster.h"
#include "dl4cpp/run/error.h"

namespace dl4cpp::cli {
namespace {

constexpr int kBadInput = 2;

/// The parser, and the commands that it fills in and runs.
class CommandLine {
 public:
  explicit CommandLine(Console& console) : console_(console) {
    app_.set_version_flag("--version", "dl4cpp " DL4CPP_VERSION);
    app_.require_subcommand(1);
    // Otherwise examples are wrapped, and cannot be copied.
    app_.get_formatter()->enable_footer_formatting(false);
    app_.footer(
        "To start:\n  dl4cpp init flowers.csv --out flowers.yaml\n  dl4cpp train flowers.yaml\n"
        "  dl4cpp predict runs/flowers new.csv\n\nEach command has its own --help.\n");
    addThreads(app_);
    addInit();
    addTrain();
    addTune();
    addEvaluate();
    addCompare();
    addPredict();
    addGenerate();
    addServe();
    addRun();
    addSummary();
    addConvert();
    addBench();
    add("schema", schema_, "Print the JSON Schema of configs, for editors", {"> schema.json"});
  }

  void run(const std::vector<std::string>& arguments) {
    try {
      app_.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::Success& request) {
      std::ostringstream help;
      app_.exit(request, help);
      console_.print(help.str());
    } catch (const CLI::ParseError& error) {
      throw InputError(explain(error, arguments));
    }
  }

 private:
  std::string explain(const CLI::ParseError& error, const std::vector<std::string>& arguments) {
    std::vector<std::string> known;
    if (app_.get_subcommands().empty()) {
      for (const CLI::App* command : app_.get_subcommands({})) known.push_back(command->get_name());
      const bool named = !arguments.empty() && !arguments[0].starts_with('-');
      return str(named ? unknownName("command", arguments[0], known) : "give a command: " + join(known) + '.',
                 "\nSee dl4cpp --help.");
    }
    const CLI::App& command = *app_.get_subcommands().front();
    for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
    const std::vector<std::string> extras = command.remaining();
    const bool flag = !extras.empty() && extras[0].starts_with("--");
    return str(flag ? unknownName("option", extras[0], known) : str(error.what(), '.'), "\nSee dl4cpp ",
               command.get_name(), " --help.");
  }

  /// Only rank 0 is heard. It reports the error of any other rank, and sets the exit status.
  template <class Command>
  void runOnAllRanks(const Command& command) {
    nn::Cluster& world = nn::Cluster::world();
    if (world.rank() == 0) return world.guard([&] { command.run(console_); });
    std::ostringstream nowhere;
    Console silent(nowhere, nowhere);
    try {
      world.guard([&] { command.run(silent); });
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): rank 0 has it too.
    }
  }

  template <class Command>
  CLI::App& add(const char* name, const Command& command, const char* description,
                const std::vector<std::string>& examples) {
    CLI::App& app = *app_.add_subcommand(name, description);
    std::string footer = "Examples:\n";
    for (const std::string& example : examples) footer += str("  dl4cpp ", name, ' ', example, '\n');
    app.footer(footer);
    addThreads(app);
    app.callback([this, &command] {
      constexpr bool kOnAllRanks = std::is_same_v<Command, TrainCommand> || std::is_same_v<Command, BenchCommand>;
      constexpr bool kOnFirstRank = std::is_same_v<Command, EvaluateCommand> || std::is_same_v<Command, PredictCommand>;
      // MPI is started only for the commands that are meant to run under it.
      const bool first = !(kOnAllRanks || kOnFirstRank) || nn::Cluster::world().rank() == 0;
      if (threads_) withContext([] { return "--threads"; }, [&] { nd::setThreadCount(*threads_); });
      if constexpr (requires { command.model; }) fetch(command.model.path, console_);
      if (kOnAllRanks) return runOnAllRanks(command);
      if (first) command.run(console_);
    });
    return app;
  }

  void addThreads(CLI::App& app) {
    app.add_option("--threads", threads_, "How many threads to use; by default one for each core")->option_text("N");
  }

  static void addPath(CLI::App& app, const char* name, std::filesystem::path& path, const char* description) {
    app.add_option(name, path, description)->required()->option_text(" ");
  }

  static void addImportOptions(CLI::App& app, ModelArgument& model) {
    app.add_option("--dl4j-release", model.importOptions.dl4jRelease,
                   "The release of DL4J that wrote the model, such as beta7 or M1.1")
        ->option_text("NAME");
    app.add_option("--tf-signature", model.importOptions.tfSignature, "The signature of a SavedModel to take")
        ->option_text("NAME");
  }

  static void addModel(CLI::App& app, ModelArgument& model) {
    addPath(app, "MODEL", model.path, "A model, a run folder or hf:OWNER/NAME");
    addImportOptions(app, model);
    addSignature(app, model);
  }

  static void addSignature(CLI::App& app, ModelArgument& model) {
    app.add_option("--signature", model.signature, "States what the model's inputs and outputs mean")
        ->option_text("FILE.yaml");
    app.add_option("--normalize", model.normalize, "Whether the model takes pixels from 0 to 1, or values as they are")
        ->check(CLI::IsMember({"image", "none"}))
        ->option_text("image|none");
    addList(app, "--features", model.features, "The columns that the model takes, in its order");
    addList(app, "--label", model.label, "The column of the labels, or one for each amount");
    addList(app, "--classes", model.classes, "The names of the model's classes, in its order");
  }

  static void addList(CLI::App& app, const char* name, std::vector<std::string>& items, const char* description) {
    app.add_option(name, items, description)->delimiter(',')->allow_extra_args(false)->option_text("A,B");
  }

  static void addData(CLI::App& app, DataArgument& data) {
    addPath(app, "DATA", data.path,
            "A data file, - for standard input, a folder of images, or a config with a test set");
    addEncoding(app, data.encoding);
  }

  static void addEncoding(CLI::App& app, std::optional<std::string>& encoding) {
    app.add_option("--encoding", encoding, "Of a table or text that is not UTF-8, such as windows-1252 or shift_jis")
        ->option_text("NAME");
  }

  static void addSettings(CLI::App& app, std::vector<std::string>& settings) {
    app.add_option("--set", settings, "Change one value of the config; may be repeated")
        ->allow_extra_args(false)
        ->option_text("KEY.PATH=VALUE");
  }

  void addInit() {
    CLI::App& app = add(
        "init", init_, "Write a starting config for a table or a folder of images",
        {"iris.csv --label species --out iris.yaml", "sales.xlsx --label units --horizon 14", "photos/ > photos.yaml"});
    addPath(app, "DATA", init_.data, "A table, a quoted pattern for several, or a folder of images");
    app.add_option("--label", init_.label, "The column to predict; by default the last")->option_text("COLUMN");
    addList(app, "--ignore", init_.ignore, "Columns not to learn from");
    app.add_option("--task", init_.task, "What the label is; by default told from its values")
        ->check(CLI::IsMember({"classification", "multi_label", "regression", "forecast"}))
        ->option_text("classification|multi_label|regression|forecast");
    app.add_option("--horizon", init_.horizon, "Forecast the label so many steps ahead")
        ->check(CLI::Range(1, 1'000'000))
        ->option_text("N");
    addList(app, "--known", init_.known, "Columns whose future a forecast may use, such as holidays or prices");
    app.add_option("--sheet", init_.sheet, "The sheet of a workbook; by default the first")->option_text("NAME");
    addEncoding(app, init_.encoding);
    app.add_option("--from", init_.from, "A pretrained model to fine-tune, such as hf:timm/resnet18.a1_in1k")
        ->option_text("MODEL");
    app.add_option("--out", init_.out, "Where to write; by default standard output")->option_text("FILE.yaml");
  }

  void addTrain() {
    CLI::App& app = add("train", train_, "Train a network, evaluate it and write a run folder",
                        {"configs/digits.yaml", "configs/digits.yaml --out runs/short --set train.epochs=5",
                         "configs/digits.yaml --out runs/short --resume"});
    addRunOptions(app);
  }

  void addTune() {
    CLI::App& app = add("tune", train_, "Search for a better config, and write a run folder with the best",
                        {"houses.yaml --seconds 120", "houses.yaml --trials 50 --out runs/tuned --resume"});
    addRunOptions(app);
    CLI::App& limits = *app.add_option_group("Limits")->require_option();
    limits.add_option("--seconds", train_.seconds, "How long all of it may take")->option_text("N");
    limits.add_option("--trials", train_.trials, "How many configs to try; alone, it repeats exactly")
        ->option_text("N");
  }

  void addCompare() {
    CLI::App& app =
        add("compare", compare_, "Set runs side by side, and test their differences", {"runs/houses runs/tuned"});
    app.add_option("RUN", compare_.runs, "Two or more folders of runs or of evaluations")
        ->required()
        ->option_text("...");
    app.add_option("--out", compare_.out, "The page; by default in a new folder in runs/")->option_text("FILE.html");
  }

  void addRunOptions(CLI::App& app) {
    addPath(app, "CONFIG", train_.config, "A YAML file");
    app.add_option("--out", train_.out, "The run folder; by default a new one in runs/")->option_text("DIR");
    CLI::Option* resume = app.add_flag("--resume", train_.resume, "Go on from the folder's last checkpoint");
    app.add_flag("--overwrite", train_.overwrite, "Replace the run that is in the folder")
        ->excludes(resume)
        ->option_text(" ");
    resume->option_text(" ");
    addEncoding(app, train_.encoding);
    addSettings(app, train_.settings);
  }

  void addEvaluate() {
    CLI::App& app = add("evaluate", evaluate_, "Measure a model on labelled data",
                        {"runs/iris test.csv --out report", "runs/fashion-lenet configs/fashion-lenet.yaml"});
    addModel(app, evaluate_.model);
    addData(app, evaluate_.data);
    app.add_option("--out", evaluate_.out, "For evaluation.json and report.html; by default a new folder in runs/")
        ->option_text("DIR");
  }

  void addPredict() {
    CLI::App& app = add("predict", predict_, "Answer for raw rows or images",
                        {"runs/iris new.csv --keep id --out answers.csv", "runs/sales sales.csv --future",
                         "runs/iris - --format jsonl < new.jsonl", "runs/photos cat.jpg"});
    addModel(app, predict_.model);
    addData(app, predict_.data);
    app.add_option("--layer", predict_.layer, "Give the values of this inner layer in place of answers")
        ->option_text("NAME");
    addList(app, "--keep", predict_.keep, "Columns of the table to copy beside the answers");
    app.add_flag("--future", predict_.future,
                 "Forecast only from the end of each series, with a dated row for each step");
    app.add_option("--format", predict_.format, "By default jsonl if --out ends so, and otherwise csv")
        ->check(CLI::IsMember({"csv", "jsonl"}))
        ->option_text("csv|jsonl");
    app.add_option("--out", predict_.out, "Where to write, a folder for masks; by default standard output")
        ->option_text("FILE");
  }

  void addGenerate() {
    CLI::App& app = add("generate", generate_, "Continue a text with a language model",
                        {"hf:distilbert/distilgpt2 \"Once upon a time\" --top-p 0.9", "runs/char-lstm --tokens 500"});
    addModel(app, generate_.model);
    run::GenerateOptions& options = generate_.options;
    app.add_option("PROMPT", generate_.prompt, "How the text starts")->option_text(" ");
    app.add_option("--tokens", options.maxTokens, "The most tokens or characters to add; 200 by default")
        ->option_text("N");
    app.add_option("--temperature", options.temperature, "Lower is safer, and 0 takes the likeliest; 1 by default")
        ->option_text("T");
    app.add_option("--top-k", options.topK, "Draw only from the K likeliest")->option_text("K");
    app.add_option("--top-p", options.topP, "Draw only from the likeliest that together have this probability")
        ->option_text("P");
    app.add_option("--seed", options.seed, "Another seed gives another text")->option_text("N");
  }

  void addServe() {
    CLI::App& app =
        add("serve", serve_, "Answer over HTTP", {"runs/iris", "flowers=runs/iris runs/photos --port 8080"});
    app.add_option("MODEL", serve_.models, "Models or run folders, each maybe as NAME=PATH")
        ->required()
        ->option_text("...");
    app.add_option("--host", serve_.host, "By default localhost; any other address needs DL4CPP_TOKEN")
        ->option_text("ADDRESS");
    app.add_option("--port", serve_.port, "By default 8000; 0 takes any that is free")
        ->check(CLI::Range(0, 65535))
        ->option_text("N");
  }

  void addRun() {
    CLI::App& app = add(
        "run", run_, "Pass tensors through a model as they are",
        {"model.h5 --input x.npy --output y.npy", "graph.pb --input a=a.npy --input b=b.npy --output logits=y.npy"});
    addPath(app, "MODEL", run_.model.path, "A model, a run folder or hf:OWNER/NAME");
    addImportOptions(app, run_.model);
    app.add_option("--input", run_.inputs, "One for each input, by name or in order")->option_text("[NAME=]X.npy");
    app.add_option("--output", run_.outputs, "One for each result wanted, by name or in order")
        ->required()
        ->option_text("[NAME=]Y.npy");
  }

  void addSummary() {
    CLI::App& app =
        add("summary", summary_, "List layers, shapes, parameters and memory", {"configs/digits.yaml", "model.keras"});
    addPath(app, "MODEL_OR_CONFIG", summary_.model.path, "A model file, a run folder or a YAML file");
    addImportOptions(app, summary_.model);
    addSignature(app, summary_.model);
    addSettings(app, summary_.settings);
  }

  void addConvert() {
    CLI::App& app = add("convert", convert_, "Save any readable model as a dl4cpp model, or as ONNX",
                        {"dl4j-model.zip model.h5", "runs/iris iris.onnx", "runs/iris small.h5 --dtype float16"});
    addModel(app, convert_.model);
    addPath(app, "OUT", convert_.out, "The file to write");
    app.add_option("--dtype", convert_.dtype, "float16, bfloat16, float32 or float64")->option_text("TYPE");
    app.add_flag("--bare", convert_.bare, "For ONNX: take and give the network's own tensors");
  }

  void addBench() {
    CLI::App& app = add("bench", bench_, "Time training steps on random batches",
                        {"configs/fashion-lenet.yaml --profile", "configs/fashion-lenet.yaml --precision bf16 --json",
                         "model.keras --inference --input-shape 3x224x224 --set train.batch_size=1"});
    addPath(app, "CONFIG", bench_.config, "A YAML file, or a model");
    app.add_option("--precision", bench_.precision, "In place of the config's train.precision")
        ->option_text("f32|bf16|int16|mixed");
    app.add_option("--input-shape", bench_.inputShapes, "For an input that summary shows with a ?; may be repeated")
        ->allow_extra_args(false)
        ->option_text("[NAME=]SHAPE");
    app.add_option("--seconds", bench_.seconds, "How long to measure; 1.5 by default")
        ->check(CLI::PositiveNumber)
        ->option_text("S");
    app.add_flag("--inference", bench_.inference, "Time the forward pass alone");
    app.add_flag("--json", bench_.json, "Print one line of JSON");
    app.add_flag("--profile", bench_.profile, "Also show the time that each op takes");
    addSettings(app, bench_.settings);
  }

  Console& console_;
  CLI::App app_{"Trains and runs neural networks.", "dl4cpp"};
  std::optional<int> threads_;
  InitCommand init_;
  TrainCommand train_;
  EvaluateCommand evaluate_;
  CompareCommand compare_;
  PredictCommand predict_;
  GenerateCommand generate_;
  ServeCommand serve_;
  RunCommand run_;
  SummaryCommand summary_;
  ConvertCommand convert_;
  BenchCommand bench_;
  SchemaCommand schema_;
};

/// Says how to apply the error's remedy with the command's own flags.
std::string adviceFor(const run::UsageError& error) {
  using enum run::UsageError::Remedy;
  switch (error.remedy()) {
    case ResumeOrOverwrite:
      return "Add --resume to go on with it or --overwrite to replace it, or choose another --out.";
    case Overwrite:
      return "To start again all the same, use --overwrite.";
    case Resume:
      return "To go on with it, repeat `dl4cpp train` with --resume.";
    case GiveInput:
      return str("Add an --input for ", quote(error.place().name), '.');
    case GiveInputShape:
      return "Give its shape in that form with --input-shape.";
    case StateSignature:
      return "Put that in a YAML file and name it with --signature, or pass tensors as they are with `dl4cpp run`.";
    case ExportBare:
      return "Add --bare to export the network alone, which takes and gives tensors.";
    case RunTensors:
      return "Use `dl4cpp run`.";
  }
  return {};
}

}  // namespace

int main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  Console console(out, err);
  try {
    CommandLine(console).run(arguments);
    return 0;
  } catch (const run::UsageError& error) {
    console.error(str(error.what(), '\n', adviceFor(error)));
    return kBadInput;
  } catch (const interop::UnknownDl4jRelease& error) {
    console.error(str(error.what(),
                      "\nAdd --dl4j-release NAME, or model.dl4j_release in a config. `dl4cpp convert` takes the flag "
                      "too, and saves a model that needs none."));
    return kBadInput;
  } catch (const InputError& error) {
    console.error(error.what() + adviceOnSignature(error.place()));
    return kBadInput;
  } catch (const std::filesystem::filesystem_error& error) {
    const bool isBadPath =
        error.code() == std::errc::filename_too_long || error.code() == std::errc::too_many_symbolic_link_levels;
    console.error(str(error.path1(), ": ", error.code().message(), '.'));
    if (isBadPath) return kBadInput;
  } catch (const std::bad_alloc&) {
    console.error("out of memory. Try a smaller batch or a smaller network.");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return 1;
}

}  // namespace dl4cpp::cli
