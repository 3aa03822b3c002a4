#include "dl4cpp/nn/layers/yolo.h"

#include <algorithm>

#include "layers/spatial/geometry.h"

namespace dl4cpp::nn {
namespace {

using nd::Tensor;

const bool kHasYolo =
    Layer::registry().add<Yolo2Output>("yolo2_output", "Boxes, confidences and classes on a grid, and their loss.");

constexpr int64_t kBeforeClasses = 5;

/// What the layer's input says. Each part is [B, its size, boxes, H, W].
struct Boxes {
  Boxes(const Tensor& z, const std::vector<Yolo2Output::Box>& priors) {
    const auto count = std::ssize(priors);
    const Tensor all = z.reshape({z.dim(0), count, -1, z.dim(2), z.dim(3)}).transpose(1, 2);
    centres = nd::sigmoid(all.slice(1, 0, 2));
    sizes = nd::exp(all.slice(1, 2, 4)) * nd::array(priors).castTo(z.dtype()).transpose().reshape({2, count, 1, 1});
    confidences = nd::sigmoid(all.slice(1, 4, kBeforeClasses));
    logits = all.slice(1, kBeforeClasses);
  }

  Tensor centres;
  Tensor sizes;
  Tensor confidences;
  Tensor logits;
};

Tensor areaOf(const Tensor& sizes) { return sizes.slice(1, 0, 1) * sizes.slice(1, 1, 2); }

struct Yolo2Loss final : LossFunction {
  Tensor terms(const Tensor& labels, const Prediction& p) const override {
    const Boxes boxes(p.preOutput, priors);
    const Tensor y = labels.expandDims(2);
    const Tensor topLeft = y.slice(1, 0, 2);
    const Tensor bottomRight = y.slice(1, 2, 4);
    const Tensor classes = y.slice(1, 4);

    const auto cells = [&](int64_t axis) { return nd::arange(0, static_cast<double>(y.dim(axis)), 1, y.dtype()); };
    const nd::Shape grid{1, y.dim(3), y.dim(4)};
    const Tensor centres =
        boxes.centres + nd::stack({cells(4).broadcastTo(grid), cells(3).expandDims(1).broadcastTo(grid)});
    const Tensor shared = areaOf(nd::relu(nd::minimum(centres + boxes.sizes / 2, bottomRight) -
                                          nd::maximum(centres - boxes.sizes / 2, topLeft)));
    const Tensor overlap = shared / nd::where(shared, areaOf(boxes.sizes) + areaOf(bottomRight - topLeft) - shared, 1);
    // In a cell with an object, the box that overlaps it most answers for it.
    const Tensor best = nd::oneHot(nd::argMax(overlap, {2}), std::ssize(priors), 2, y.dtype());
    const Tensor answers = nd::where(nd::sum(classes, {1}, true), best, 0);

    const auto scored = [&](const Loss& loss, const Tensor& target, const Tensor& z,
                            const Activation& activation = {}) {
      return nd::sum(loss->score(target.broadcastTo(z.shape()), z, activation, answers).reshape({y.dim(0), -1}), {1});
    };
    const Tensor middle = (topLeft + bottomRight) / 2;
    const Tensor doubt =
        nd::square(boxes.confidences - overlap * answers) * nd::where(answers, nd::onesLike(answers), lambdaNoObject);
    return (scored(positionLoss, middle - nd::floor(middle), boxes.centres) +
            scored(positionLoss, nd::sqrt(bottomRight - topLeft), nd::sqrt(boxes.sizes))) *
               lambdaCoord +
           nd::sum(doubt, {1, 2, 3, 4}) + scored(classLoss, classes, boxes.logits, Activation::Softmax);
  }

  int64_t labelSize(int64_t nOut) const override { return nOut / std::ssize(priors) - 1; }
  Tensor expectedLabels(const Tensor& /*output*/) const override {
    throw UnsupportedError("boxes are not evaluated as labels. Use `output` and `detectObjects` on this network.");
  }

  std::vector<Yolo2Output::Box> priors;
  double lambdaCoord = 0;
  double lambdaNoObject = 0;
  Loss positionLoss;
  Loss classLoss;
};

}  // namespace

void Yolo2Output::fields(Fields& f) {
  f("boxes", boxes_, "The width and the height that each box of a cell starts from, in cells.").required().above(0);
  f("lambda_coord", lambdaCoord_, "The weight of the boxes' positions and sizes.").atLeast(0);
  f("lambda_no_object", lambdaNoObject_, "The weight of the confidence of a box that has no object.").atLeast(0);
  f("position_loss", positionLoss_, "Of the centres, and of the roots of the sizes.");
  f("class_loss", classLoss_, "Of the classes' probabilities.");
}

InputType Yolo2Output::setUp(Setup& setup) {
  InputType input = spatialInput(setup, 2);
  const auto count = std::ssize(boxes_);
  if (input.size % count != 0 || input.size / count <= kBeforeClasses) {
    setup.fail("boxes",
               str("its input needs ", count, " boxes times (5 + classes) channels, but has ", input.size, '.'));
  }
  Yolo2Loss loss;
  loss.priors = boxes_;
  loss.lambdaCoord = lambdaCoord_;
  loss.lambdaNoObject = lambdaNoObject_;
  loss.positionLoss = positionLoss_;
  loss.classLoss = classLoss_;
  loss_ = loss;
  return input;
}

Tensor Yolo2Output::forward(Pass& pass) const {
  const Tensor& z = pass.input();
  if (const auto& [labels, given] = pass.labels(); labels.defined()) {
    const nd::Shape shape{z.dim(0), loss_->labelSize(z.dim(1)), z.dim(2), z.dim(3)};
    if (labels.shape() != shape)
      throw InputError(str("its labels have shape ", labels.shape(), ", but should have ", shape, '.'));
    const Tensor& mask = given.defined() ? given : pass.mask();
    pass.addLoss(applyMask(loss_->terms(applyMask(labels, mask), {applyMask(z, mask)}).expandDims(1), mask));
  }
  const Boxes boxes(z, boxes_);
  return nd::concat({boxes.centres, boxes.sizes, boxes.confidences, nd::softmax(boxes.logits, 1)}, 1)
      .transpose(1, 2)
      .reshape(z.shape());
}

double DetectedObject::intersectionOverUnion(const DetectedObject& other) const {
  const auto along = [](double a, double aSize, double b, double bSize) {
    return std::max(0.0, std::min(a + aSize / 2, b + bSize / 2) - std::max(a - aSize / 2, b - bSize / 2));
  };
  const double shared =
      along(centerX, width, other.centerX, other.width) * along(centerY, height, other.centerY, other.height);
  return shared > 0 ? shared / (width * height + other.width * other.height - shared) : 0;
}

std::vector<DetectedObject> detectObjects(const Tensor& output, int64_t boxes, double minConfidence,
                                          double maxOverlap) {
  if (output.rank() != 4 || boxes < 1 || output.dim(1) % boxes != 0 || output.dim(1) / boxes <= kBeforeClasses) {
    throw InputError(str("detectObjects: an output of shape ", output.shape(), " is not [examples, ", boxes,
                         " boxes times (5 + classes), height, width]."));
  }
  const int64_t size = output.dim(1) / boxes;
  std::vector<DetectedObject> kept;
  for (int64_t example = 0; example < output.dim(0); ++example) {
    const std::vector<double> values = output[example].moveAxis(0, 2).toVector();
    std::vector<DetectedObject> found;
    for (int64_t box = 0; box < std::ssize(values) / size; ++box) {
      const double* own = values.data() + box * size;
      if (!(own[4] >= minConfidence)) continue;
      const auto [row, column] = std::div(box / boxes, output.dim(3));
      const double* classes = own + kBeforeClasses;
      found.push_back({example,
                       own[0] + static_cast<double>(column),
                       own[1] + static_cast<double>(row),
                       own[2],
                       own[3],
                       own[4],
                       std::max_element(classes, own + size) - classes,
                       {classes, own + size}});
    }
    std::ranges::stable_sort(found, std::greater(), &DetectedObject::confidence);
    const auto first = std::ssize(kept);
    for (DetectedObject& object : found) {
      const auto hides = [&](const DetectedObject& better) {
        return better.predictedClass == object.predictedClass && better.intersectionOverUnion(object) > maxOverlap;
      };
      if (std::none_of(kept.begin() + first, kept.end(), hides)) kept.push_back(std::move(object));
    }
  }
  return kept;
}

}  // namespace dl4cpp::nn
