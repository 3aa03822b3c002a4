#include <cmath>
#include <sstream>

#include "data/files.h"
#include "dl4cpp/data/image.h"
#include "dl4cpp/nd/npy.h"

namespace dl4cpp::data::test {
namespace {

using Signatures = Files;

Signature stated(const std::string& yaml) { return fromNode<Signature>(parseYaml(yaml)); }

Predictions answersOf(const std::string& outputs, const nd::Tensor& values, const MultiDataSet& batch = {}) {
  return Preprocessing(stated("outputs: " + outputs)).answers(batch, {values});
}

/// Two pixels side by side: (10, 20, 30) and (40, 50, 60).
nd::Tensor twoPixels() { return tensor({10, 40, 20, 50, 30, 60}, {3, 1, 2}); }

TEST_F(Signatures, StatedColumnsAreReadByNameOrNumber) {
  const Preprocessing model(stated(R"(
    inputs: {columns: [b, {name: c, categories: [p, q]}, 0], scaling: {divide_by: 2}}
    outputs: {task: classification, classes: [cat, dog, eel], label: y})"));
  const Part part = model.open(folder.write("t.csv", "a,y,c,b\n2,eel,q,4\n6,0,p,8\n"));
  EXPECT_THAT(featuresOf(part), ElementsAre(2, 0, 0.5, 1, 4, 0.5, 0, 3));
  EXPECT_THAT(labelsOf(part), ElementsAre(0, 0, 1, 1, 0, 0));
  EXPECT_EQ(fromNode<Signature>(parseJson(toJson(toNode(model)))), model.signature());
}

TEST_F(Signatures, AMissingNumberNeedsAFill) {
  const Preprocessing model(stated("{inputs: {columns: [{name: a, fill: 7}, b], scaling: none}, missing: mean}"));
  const auto read = [&](const Row& row) { return featuresOf(model.open(Rows{row}, {.labels = false})); };
  EXPECT_THAT(read({{"a", std::nullopt}, {"b", 1}}), ElementsAre(7, 1));
  EXPECT_THAT(errorOf([&] { read({{"a", 1}, {"b", std::nullopt}}); }), HasSubstr("has no `fill`"));
}

TEST_F(Signatures, AScalingIsStatedInTheUsualTerms) {
  const auto scaled = [](const std::string& yaml) {
    return fromNode<Scaling>(parseYaml(yaml)).apply(tensor({51, 255}, {1, 2})).toVector();
  };
  EXPECT_THAT(scaled("none"), ElementsAre(51, 255));
  EXPECT_THAT(scaled("{divide_by: 255}"), near({0.2, 1}));
  EXPECT_THAT(scaled("{divide_by: 255, mean: [0.1, 0.5], std: 0.25}"), near({0.4, 2}));
  EXPECT_THAT(scaled("{center: 127.5, divide_by: 127.5}"), near({-0.6, 1}));
  EXPECT_THAT(errorOf([&] { scaled("{mean: [1, 2], std: [1, 2, 3]}"); }), HasSubstr("one for each"));
  EXPECT_THAT(errorOf([&] { scaled("standardize"); }), HasSubstr("expected none, or a map"));
}

TEST_F(Signatures, UsingAnUnknownFactNamesItsKey) {
  const Examples rows = Rows{{{"a", 1}, {"b", 1}, {"y", 0}}};
  const Examples image = Image{twoPixels()};
  const auto keyOnOpening = [](const std::string& yaml, const Examples& examples, bool labels = false) {
    return placeOf([&] { all(Preprocessing(stated(yaml)).open(examples, {.labels = labels})); }).name;
  };
  EXPECT_EQ(keyOnOpening("inputs: {shape: 1, scaling: none}", rows), "inputs.columns");
  EXPECT_EQ(keyOnOpening("inputs: {columns: a}", rows), "inputs.scaling");
  EXPECT_EQ(keyOnOpening("inputs: {shape: [1, 2, 3], scaling: none}", image), "inputs.layout");
  EXPECT_EQ(keyOnOpening("inputs: {shape: [3, 1, 2], scaling: none, layout: channels_first}", image),
            "inputs.image.order");
  EXPECT_EQ(keyOnOpening("inputs: {shape: [1, 2, 2], scaling: none, layout: channels_first}", image),
            "inputs.image.resize");
  const auto keyOnEvaluating = [&](const std::string& outputs) {
    return keyOnOpening("inputs: {columns: a, scaling: none}\noutputs: " + outputs, rows, true);
  };
  EXPECT_EQ(keyOnEvaluating("{name: out}"), "outputs.task");
  EXPECT_EQ(keyOnEvaluating("{task: classification, label: y}"), "outputs.classes");
  EXPECT_EQ(keyOnEvaluating("{task: classification, size: 2}"), "outputs.label");

  const auto keyOnAnswering = [](const std::string& outputs, const nd::Shape& shape) {
    return placeOf([&] { answersOf(outputs, nd::zeros(shape)); }).name;
  };
  EXPECT_EQ(keyOnAnswering("{name: out}", {1, 2}), "outputs.task");
  EXPECT_EQ(keyOnAnswering("{task: classification}", {1, 2}), "outputs.logits");
  EXPECT_EQ(keyOnAnswering("{task: regression}", {1, 2}), "outputs.scaling");
  EXPECT_EQ(keyOnAnswering("{task: regression, scaling: none}", {1, 2, 2}), "outputs.layout");
  EXPECT_EQ(keyOnAnswering("{task: classification, logits: false, threshold: 0.2}", {1, 2}), "outputs.positive");
}

TEST_F(Signatures, StatedFactsAreLaidOverKnownOnes) {
  const Signature known = stated("{inputs: [{name: a, shape: 2}, {name: b, scaling: none}], outputs: {size: 1}}");
  const Signature both = known.overriddenBy(stated("inputs: {name: b, scaling: {divide_by: 4}, columns: p}"));
  EXPECT_EQ(both.inputs[0], known.inputs[0]);
  EXPECT_THAT(both.inputs[1].scaling.value().scale, ElementsAre(0.25));
  EXPECT_THAT(errorOf([&] { return known.overriddenBy(stated("inputs: {name: c}")); }), HasSubstr("unknown input"));
  EXPECT_THAT(errorOf([&] { return known.overriddenBy(stated("outputs: {classes: [x, y, z]}")); }),
              HasSubstr("has a size of 1"));

  const Preprocessing numbered({{.shape = {2}}}, {{.task = Task::Classification, .size = 1}});
  EXPECT_EQ(numbered.signature().overriddenBy(stated("outputs: {classes: [no, yes]}")).outputs[0].positive, "yes");
}

TEST_F(Signatures, TheDescriptionShowsWhatIsUnknown) {
  EXPECT_EQ(toString(stated(R"(
    inputs: {name: x, shape: [8, 6, 3], layout: channels_last, image: {order: bgr}}
    outputs: {task: classification, classes: [cat, dog], logits: true})")),
            "Input \"x\"\n"
            "  shape         [8, 6, 3]\n"
            "  layout        channels_last\n"
            "  image         height 8, width 6, channels 3\n"
            "  image.order   bgr\n"
            "  image.resize  unknown\n"
            "  scaling       unknown\n"
            "Output\n"
            "  task          classification\n"
            "  classes       cat, dog\n"
            "  logits        true\n"
            "  positive      unknown\n");
  folder.write("t.csv", "a,y\n1,u\n3,v\n");
  EXPECT_THAT(toString(open("train: {path: t.csv, label: y}").preprocessing.signature()),
              testing::Not(HasSubstr("unknown")));
}

TEST_F(Signatures, ImagesGetTheModelsColoursAndLayoutAndComeBack) {
  const Preprocessing model(stated(R"(
    inputs: {shape: [1, 2, 3], layout: channels_last, image: {order: bgr}, scaling: {mean: [1, 2, 3]}})"));
  const MultiDataSet batch = all(model.open(folder.write("a.png", encodePng(twoPixels())), {.labels = false}));
  EXPECT_EQ(batch.features[0].shape(), (nd::Shape{1, 1, 2, 3}));
  EXPECT_THAT(batch.features[0].toVector(), ElementsAre(29, 18, 7, 59, 48, 37));
  EXPECT_TRUE(model.revertFeatures(model.forEvaluation(batch, {}).batch.features[0])[0].equalsWithEps(twoPixels()));

  // Arrays are as the model takes them already, and are still scaled by channel.
  nd::writeNpy(folder / "x.npy", tensor({30, 20, 10, 60, 50, 40}, {1, 1, 2, 3}));
  EXPECT_EQ(featuresOf(model.open(folder / "x.npy", {.labels = false})), batch.features[0].toVector());
}

TEST_F(Signatures, TrainingGivesSequencesTheModelsLayout) {
  folder.write("t.csv", "id,a,b,y\ns,1,10,u\ns,2,20,v\ns,3,30,v\n");
  const std::string config = "train: {path: t.csv, label: y, sequence: id}";
  const Splits first = open(config);
  options.model = {{{.shape = {-1, 2}, .layout = Layout::ChannelsLast}}, {{.layout = Layout::ChannelsLast}}};
  const Splits last = open(config);
  EXPECT_THAT(last.preprocessing.inputs()[0].shape, ElementsAre(3, 2));
  EXPECT_THAT(featuresOf(last.train), ElementsAre(1, 10, 2, 20, 3, 30));
  EXPECT_THAT(labelsOf(last.train), ElementsAre(1, 0, 0, 1, 0, 1));
  EXPECT_TRUE(same(all(reopen(last, folder / "t.csv")), all(last.train)));
  EXPECT_EQ(first.preprocessing.signature().withLayouts(options.model), last.preprocessing.signature());

  const BatchOutputs evaluated = last.preprocessing.forEvaluation(all(last.train), all(last.train).labels);
  EXPECT_TRUE(same(evaluated.batch, all(first.train)));
  EXPECT_THAT(evaluated.outputs[0].toVector(), ElementsAre(1, 0, 0, 0, 1, 1));
}

TEST_F(Signatures, ArraysForAChannelsLastModelStayAsTheyAre) {
  const nd::Tensor x = nd::arange(0, 12).reshape({2, 3, 2});
  const nd::Tensor y = tensor({1, 0, 0, 1, 0, 1, 0, 1, 1, 0, 1, 0}, {2, 3, 2});
  nd::writeNpy(folder / "x.npy", x);
  nd::writeNpy(folder / "y.npy", y);
  options.model = {{{.shape = {3, 2}, .layout = Layout::ChannelsLast}}, {{.size = 2, .layout = Layout::ChannelsLast}}};
  for (const char* config : {"train: {features: x.npy}", "train: {features: x.npy, channels_last: true}"}) {
    const MultiDataSet batch = all(open(config).train);
    EXPECT_TRUE(batch.features[0].equalsWithEps(x)) << config;
    EXPECT_TRUE(batch.labels[0].equalsWithEps(y)) << config;
  }
}

TEST_F(Signatures, TrainingAModelFromElsewhereKeepsItsConventions) {
  for (const char* file : {"set/a/1.png", "set/b/2.png"}) folder.write(file, encodePng(twoPixels()));
  options.fitted = Preprocessing(stated(R"(
    inputs: {image: {order: bgr}, scaling: {divide_by: 10}}
    outputs: {task: classification, logits: true})"));
  const Splits splits = open("{train: set, normalize: image}");
  EXPECT_THAT(all(splits.train).features[0][0].toVector(), near({3, 6, 2, 5, 1, 4}));
  EXPECT_EQ(splits.preprocessing.signature().outputs[0].logits, true);
  EXPECT_EQ(featuresOf(reopen(splits, folder / "set")), featuresOf(splits.train));
}

TEST_F(Signatures, NewOutputsKeepTheOldInputs) {
  folder.write("old.csv", "a,c,y\n0,p,u\n4,q,v\n");
  folder.write("new.csv", "z,c,a\nk,q,1\nl,q,2\nm,q,8\n");
  const std::string config = "{train: {path: new.csv, label: z}, normalize: min_max}";
  const Preprocessing old = open("{train: {path: old.csv, label: y}, normalize: min_max}").preprocessing;
  const Preprocessing joined(old.signature().withOutputsOf(open(config).preprocessing.signature()));
  for (const Preprocessing& fitted : {joined, old.withoutOutputs()}) {
    options.fitted = fitted;
    const Splits splits = open(config);
    EXPECT_THAT(featuresOf(splits.train), ElementsAre(0.25, 0, 1, 0.5, 0, 1, 2, 0, 1));
    EXPECT_THAT(splits.preprocessing.outputs()[0].names, ElementsAre("k", "l", "m"));
  }
}

TEST_F(Signatures, OnlyRoundingIsNearlyEqual) {
  const auto withMean = [](double mean) { return Signature{{{.scaling = Scaling{{mean}, {1}}}}}; };
  EXPECT_TRUE(nearlyEqual(withMean(3), withMean(3 + 1e-12)));
  EXPECT_FALSE(nearlyEqual(withMean(3), withMean(3 + 1e-8)));
  EXPECT_FALSE(nearlyEqual(withMean(3), withMean(3).withImageSize(2, 2)));
}

// Each line of the fixture has a `data` section, and the preprocessing that the first release saved for these files.
TEST_F(Signatures, VersionOneReadsAsWhatTrainingGivesToday) {
  folder.write("t.csv",
               "a;colour;y\n1,5;r\xe9"
               "d;u\n;blue;v\n4;blue;u\n");
  folder.write("runs/down/1.csv", "x\n3\n2\n1\n");
  folder.write("runs/up/1.csv", "x\n4\n5\n");
  folder.write("s.csv", "y\n1\n2\n4\n8\n16\n");
  folder.write("t.txt", "abcab");
  folder.write("arrays.npz", readFile(kFixtures / "arrays.npz"));
  folder.write("pets/a/rgb.png", readFile(kFixtures / "images/rgb.png"));
  folder.write("pets/b/grey.jpg", readFile(kFixtures / "images/grey.jpg"));
  std::istringstream lines(readFile(kFixtures / "version1.jsonl"));
  int count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    const Node saved = parseJson(line);
    const Signature old = fromNode<Preprocessing>(saved.at("preprocessing")).signature();
    const Signature fresh = open(saved.at("data").asString()).preprocessing.signature();
    EXPECT_TRUE(nearlyEqual(old, fresh)) << toJsonLine(toNode(old)) << '\n' << toJsonLine(toNode(fresh));
    EXPECT_EQ(fromNode<Signature>(parseJson(toJson(toNode(fresh)))), fresh);
  }
  EXPECT_EQ(count, 6);
}

TEST(Answers, LogitsBecomeProbabilities) {
  const nd::Tensor logits = tensor({0, std::log(3.0), std::log(4.0)}, {1, 3});
  const std::string classes = "{task: classification, classes: [a, b, c], logits: true}";
  const Prediction one = answersOf(classes, logits)[0];
  EXPECT_EQ(one.label, "c");
  EXPECT_NEAR(one.probability, 0.5, 1e-12);
  EXPECT_THAT(one.probabilities, near({0.125, 0.375, 0.5}));
  EXPECT_THAT(Preprocessing(stated("outputs: " + classes)).forEvaluation({}, {logits}).outputs[0].toVector(),
              near({0.125, 0.375, 0.5}));

  const Prediction several = answersOf("{task: multi_label, classes: [a, b, c], logits: true}", logits)[0];
  EXPECT_THAT(several.probabilities, near({0.5, 0.75, 0.8}));
  EXPECT_THAT(several.labels, ElementsAre("b", "c"));
  EXPECT_THAT(answersOf("{task: multi_label, logits: true, threshold: 0.78}", logits)[0].labels, ElementsAre("2"));
  EXPECT_THAT(errorOf([&] { answersOf(classes, nd::zeros({1, 4})); }), HasSubstr("has 4 units"));
}

TEST(Answers, AThresholdAppliesToThePositiveClass) {
  const auto labels = [](const std::string& keys) {
    Names found;
    const std::string output = "{task: classification, classes: [no, yes], logits: false, " + keys + "}";
    for (const Prediction& each : answersOf(output, tensor({0.1, 0.3, 0.7}, {3}))) found.push_back(each.label);
    return found;
  };
  EXPECT_THAT(labels(""), ElementsAre("no", "no", "yes"));
  EXPECT_THAT(labels("positive: yes, threshold: 0.2"), ElementsAre("no", "yes", "yes"));
  EXPECT_THAT(labels("positive: no, threshold: 0.2"), ElementsAre("no", "no", "no"));
}

TEST(Answers, AmountsAreInTheLabelsUnitsAtEachStepThatIsShown) {
  const MultiDataSet batch{.features = {nd::zeros({2, 1, 2})},
                           .featuresMasks = {tensor({1, 1, 1, 0}, {2, 2})},
                           .metadata = Metadata::ofIndices("x.npy", 2)};
  const nd::Tensor values = tensor({0, 1, 2, 3, 4, 5, 6, 7}, {2, 2, 2});
  const std::string output = "{name: cost, task: regression, scaling: {mean: [100, 0], std: 10}, layout: ";
  Predictions predictions = answersOf(output + "channels_first}", values, batch);
  EXPECT_TRUE(predictions.hasSteps() && predictions.fromSequences());
  ASSERT_EQ(predictions[0].steps.size(), 2);
  EXPECT_THAT(predictions[0].steps[0].amounts, near({100, 20}));
  EXPECT_THAT(predictions[0].amounts, near({110, 30}));
  EXPECT_EQ(predictions[1].steps.size(), 1);
  EXPECT_DOUBLE_EQ(predictions.at(1, "cost").amount, 140);
  EXPECT_EQ(toString(predictions[1].origin), "x.npy[1]");

  predictions.append(answersOf(output + "channels_last}", values, batch));
  EXPECT_THAT(predictions[3].amounts, near({140, 50}));
  EXPECT_THAT(errorOf([&] { predictions[4]; }), HasSubstr("there is no example 4"));
}

}  // namespace
}  // namespace dl4cpp::data::test
