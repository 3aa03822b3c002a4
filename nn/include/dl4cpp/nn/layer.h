#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dl4cpp/nd/ops.h"
#include "dl4cpp/nn/input_type.h"
#include "dl4cpp/nn/lora.h"
#include "dl4cpp/nn/settings.h"

/// A layer is a config. `setUp` infers its output type and declares its parameters, and `forward` composes nd ops; the
/// gradient follows from those. Yours is written as the built-in ones are:
///
///     class Gain : public nn::LayerOf<Gain, nn::TrainableLayer> {
///       nn::InputType setUp(nn::Setup& setup) override {
///         setup.parameter("g", {1}, 1.0);
///         return setup.input();
///       }
///       nd::Tensor forward(nn::Pass& pass) const override { return pass.input() * pass.parameter("g"); }
///     };
///     const bool kRegistered = nn::Layer::registry().add<Gain>("gain", "Scales by one learnt number.");
namespace dl4cpp::nn {

class Layer;
class Loss;

/// One array of a layer.
struct Parameter {
  enum class Role : uint8_t {
    Weight,     ///< It starts by `weightInit`, and takes l1, l2, weight decay, weight noise and constraints.
    Bias,       ///< It starts at `biasInit`, and takes the bias penalties and `biasUpdater`.
    Plain,      ///< It is trained but never regularised, as the gain of a normalisation is.
    Statistic,  ///< It is not trained: the layer changes it through `Pass::update`.
  };

  std::string name;  ///< Built-in layers use DL4J's names, such as `W`.
  nd::Shape shape;
  Role role = Role::Weight;
  nd::Order order = nd::Order::C;                 ///< The flat vectors lay it out in this order.
  Fans fans;                                      ///< `weightInit` scales by these.
  std::optional<WeightInit> init;                 ///< This replaces the one that the role implies.
  std::function<void(const nd::Tensor&)> adjust;  ///< This may change the values that were drawn.
  bool pretrainOnly = false;                      ///< `pretrain` trains it, and `fit` does not.
  bool continuesPrevious = false;                 ///< `ClipNorm` takes it and the one declared before for one array.
  bool sparse = false;  ///< It is a matrix, of which a step updates only the rows that `Pass::lookUp` gave.
};

/// Names the parameter of another layer that one parameter is the same as.
struct Tie {
  void fields(Fields& f);

  std::string layer;
  std::string parameter;  ///< The default is the name of the parameter that is tied.
  bool transposed = false;
};

/// What a layer is told and may declare while a network is put together. An InputError thrown meanwhile gains the
/// layer's name and place.
class Setup {
 public:
  virtual ~Setup() = default;

  /// Gives all inputs, for a layer that takes several.
  virtual const InputTypes& inputs() const = 0;
  /// Gives the only input, and fails if there are more.
  virtual InputType input() const = 0;
  /// Gives the only input if it is of an accepted kind. Otherwise it is reshaped to the first of them that it can be:
  /// anything flattens to FeedForward, and a flat row or an image's pixels become a Recurrent sequence.
  virtual InputType inputAs(const std::vector<InputType::Kind>& accepted) = 0;
  /// Gives the name of the layer that an input comes from, for messages.
  virtual std::string inputName(size_t index = 0) const = 0;
  /// Declares that the inputs are indices, which then arrive in their own dtype and get no dropout.
  virtual void takesIndices() = 0;

  /// Gives the network's default settings.
  virtual const Settings& defaults() const = 0;

  /// Parameters are declared in the order of DL4J's flat vector. The reference lasts as long as this Setup.
  virtual Parameter& declare(Parameter parameter) = 0;
  /// These declare a parameter of the role Weight, Bias, Plain and Statistic, in that order.
  Parameter& weight(std::string name, nd::Shape shape, Fans fans, nd::Order order = nd::Order::C);
  Parameter& bias(std::string name, nd::Shape shape);
  Parameter& parameter(std::string name, nd::Shape shape, double initial);
  Parameter& statistic(std::string name, nd::Shape shape, double initial);

  /// Declares a tensor that is carried from one segment of a sequence to the next.
  virtual void state(const std::string& name) = 0;

  /// Sets up a layer that this one holds. The names of its parameters and state gain `prefix`. A prefix that ends in a
  /// dot makes it a part, which summaries show. A prefix that is given again shares the parameters of its first use.
  virtual InputType nested(const std::string& prefix, Layer& layer, const InputTypes& inputs) = 0;
  /// Makes a parameter that is yet to be declared the same as an earlier one. Both names have the prefixes of nested
  /// layers.
  virtual void tie(const std::string& name, const std::string& to, bool transposed) = 0;
  /// Has a parameter that was declared, by this layer or a nested one, start from a copy of `values`.
  virtual void startFrom(const std::string& name, const nd::Tensor& values) = 0;
  /// Keeps what this layer and those nested in it have declared from being trained.
  virtual void freeze() = 0;

  /// Throws an InputError that points at the layer's `key` in its config file.
  [[noreturn]] void fail(std::string_view key, const std::string& message) const;

 private:
  friend class LayerSetup;  // This is the only implementation, so that this class can gain members.
  Setup() = default;
};

/// A batch of activations, and its mask or none. A mask is [B, T] for sequences, else [B, 1], and 0 hides.
struct Signal {
  nd::Tensor value;
  nd::Tensor mask;
};

/// Rows of a parameter, and where some indices find theirs among them.
struct Lookup {
  nd::Tensor rows;
  nd::Tensor indices;
};

/// How the pass of a nested layer differs from that of the layer around it.
struct Nesting {
  bool inference = false;   ///< It is told that it is not training.
  bool stateless = false;   ///< Its input is whole even where the outer one is a segment, so it carries no state.
  bool training = false;    ///< It is told that it is training.
  bool unlabelled = false;  ///< It is not given the labels.
};

/// What a layer reads and writes in `forward`. Tensors are symbolic but have their shapes, and are in `dataType()`.
class Pass {
 public:
  virtual ~Pass() = default;

  /// Gives the layer's name in the network, for errors that show only once there are values.
  virtual const std::string& name() const = 0;

  /// Gives the inputs, after any reshaping and dropout.
  virtual const std::vector<Signal>& inputs() const = 0;
  const nd::Tensor& input(size_t index = 0) const { return inputs().at(index).value; }
  const nd::Tensor& mask(size_t index = 0) const { return inputs().at(index).mask; }
  nd::Tensors inputValues() const;
  /// Sets the mask of the output. Without a call, the first input's is passed on if it still fits.
  virtual void setMask(nd::Tensor mask) = 0;

  /// Gives the dtype to compute in: the network's, or float32 for a half network.
  virtual nd::DataType dataType() const = 0;
  virtual bool training() const = 0;
  /// Draws differ from step to step, and depend only on the seed and the iteration.
  virtual nd::Random& random() = 0;

  /// The result is absent if `setUp` did not declare it, as with a bias that is turned off.
  virtual nd::Tensor parameter(const std::string& name) = 0;
  /// Gives the rows of a parameter that int64 `indices` need. A sparse one is read through this alone, once a pass.
  virtual Lookup lookUp(const std::string& name, const nd::Tensor& indices) = 0;
  /// Gives a statistic its value for the next step. Only a training step stores it.
  virtual void update(const std::string& name, const nd::Tensor& value) = 0;

  /// Tells whether the input is one segment of a longer sequence, as under truncated BPTT and `rnnTimeStep`.
  virtual bool carriesState() const = 0;
  /// Gives what the segment before left, or an absent tensor at the start of a sequence.
  virtual nd::Tensor state(const std::string& name) const = 0;
  virtual void setState(const std::string& name, const nd::Tensor& value) = 0;

  /// Gives the labels of this layer's output and their mask. Either may be absent.
  virtual const Signal& labels() const = 0;
  /// Adds the sum of `terms` [B, ...], over the batch size, to the score.
  virtual void addLoss(const nd::Tensor& terms) = 0;

  /// Runs a layer that `Setup::nested` set up with the same prefix.
  virtual Signal nested(const std::string& prefix, const Layer& layer, std::vector<Signal> inputs,
                        const Nesting& nesting = {}) = 0;

  /// Gives `activation(x)`, with random draws in training if it takes any.
  [[nodiscard]] nd::Tensor activate(const Activation& activation, const nd::Tensor& x);

 private:
  friend class LayerPass;  // This is the only implementation, so that this class can gain members.
  Pass() = default;
};

/// Gives `x` with zeros wherever `mask` hides it, even over NaN. Without a mask, it gives `x` itself.
[[nodiscard]] nd::Tensor applyMask(const nd::Tensor& x, const nd::Tensor& mask);

/// The base of all layers and vertices. Derive from it through `LayerOf`.
class Layer {
 public:
  virtual ~Layer() = default;

  /// This is called once, on the network's own copy of the layer, so it may fill in the fields that it infers.
  virtual InputType setUp(Setup& setup) = 0;
  virtual nd::Tensor forward(Pass& pass) const = 0;

  /// An override calls that of its base too.
  virtual void fields(Fields& /*f*/) {}
  /// Throws an InputError if the fields contradict one another.
  virtual void check() const {}

  // The library asks these questions of a layer, and never goes by its registered name.

  /// Gives the loss if this layer takes labels, and otherwise null.
  virtual const Loss* lossFunction() const { return nullptr; }
  /// `sizedFor` calls this on the innermost layer, if `LossFunction::forScaledLabels` gives another loss.
  virtual void setLossFunction(const Loss& loss);
  /// Tells whether the layer takes a label for every time step, whatever its input is.
  virtual bool labelsEachStep() const { return false; }
  /// A layer that continues the series in its first input gives their season, which is 1 if they have none.
  virtual std::optional<int64_t> forecastSeason() const { return std::nullopt; }
  /// Gives the activation that the layer applies last. Before `setUp`, that is only one that the layer itself names.
  virtual std::optional<Activation> outputActivation() const { return std::nullopt; }

  /// A layer that looks up indices, as an embedding does, gives how many there are, or `kUnknown` until that is set.
  virtual std::optional<int64_t> vocabularySize() const { return std::nullopt; }
  /// `sizedFor` calls this with the size of the data's vocabulary if `vocabularySize` is `kUnknown`.
  virtual void setVocabularySize(int64_t size);

  /// A layer that can learn by LoRA takes these settings, and returns true.
  virtual bool setLora(const Lora& /*lora*/) { return false; }

  /// Gives the size of the smallest batch that the layer can learn from.
  virtual int64_t minimumBatch() const { return 1; }

  /// Lists the layers that this one is made of and that keep settings of their own.
  virtual std::vector<Layer*> parts() { return {}; }

  /// Gives the layer inside any wrappers, which for most layers is this one.
  const Layer& innermost() const { return wrapped() != nullptr ? wrapped()->innermost() : *this; }
  Layer& innermost() { return const_cast<Layer&>(std::as_const(*this).innermost()); }

  /// A layer that can learn without labels gives its loss [B, ...] here.
  virtual bool isPretrainable() const { return false; }
  virtual nd::Tensor pretrainLoss(Pass& /*pass*/) const { return {}; }

  virtual std::unique_ptr<Layer> clone() const = 0;

  static Registry<Layer>& registry();

 private:
  /// Gives the layer that this one directly wraps, or null.
  virtual const Layer* wrapped() const { return nullptr; }
};

/// Holds any layer by value.
class AnyLayer {
 public:
  AnyLayer() = default;
  AnyLayer(const Layer& layer);
  AnyLayer(const AnyLayer& other) : layer_(other ? other->clone() : nullptr) {}
  AnyLayer(AnyLayer&&) = default;
  AnyLayer& operator=(const AnyLayer& other) { return *this = AnyLayer(other); }
  AnyLayer& operator=(AnyLayer&&) = default;
  ~AnyLayer() = default;

  explicit operator bool() const { return layer_ != nullptr; }
  Layer& operator*() { return *layer_; }
  const Layer& operator*() const { return *layer_; }
  Layer* operator->() { return layer_.get(); }
  const Layer* operator->() const { return layer_.get(); }

 private:
  std::unique_ptr<Layer> layer_;
};

/// A layer with parameters. By the time of `setUp`, the network's defaults fill what its settings left empty.
class TrainableLayer : public Layer {
 public:
  void fields(Fields& f) override;
  void check() const override { settings_.check(); }
  std::optional<Activation> outputActivation() const override { return settings_.activation; }

  Settings& settings() { return settings_; }
  const Settings& settings() const { return settings_; }

  /// Fills in the settings that are empty. Unless overridden, it ignores the default activation and dropout.
  virtual void inherit(const Settings& defaults);

 protected:
  /// Applies the layer's activation, if it has one. That is saved only if `fields` lists `settings().activation`, as
  /// FeedForwardLayer's does and this class's does not.
  [[nodiscard]] nd::Tensor activate(Pass& pass, const nd::Tensor& x) const;

 private:
  Settings settings_;
};

/// A layer that maps `nIn` features or channels to `nOut`. It takes the network's default activation and dropout.
class FeedForwardLayer : public TrainableLayer {
 public:
  void fields(Fields& f) override;
  void inherit(const Settings& defaults) override;

  /// Gives `nOut`, or 0 while it is unset.
  int64_t outputSize() const { return nOut_.value_or(0); }
  void setOutputSize(int64_t size) { nOut_ = size; }
  /// Lets `nIn` be inferred again.
  void clearInputSize() { nIn_.reset(); }

 protected:
  struct Sizes {
    int64_t nIn;
    int64_t nOut;
  };

  /// Infers `nIn` from `input` or checks it, and fails if `nOut` is unset.
  Sizes sizes(Setup& setup, const InputType& input);

  /// Gives the activation to use when neither the layer nor the network names one.
  virtual Activation defaultActivation() const { return Activation::Identity; }

  std::optional<int64_t> nIn_;
  std::optional<int64_t> nOut_;
  bool hasBias_ = true;
};

/// A layer around another, which it runs through `Setup::nested` and `Pass::nested`. It answers the library's
/// questions as the layer inside does.
class WrapperLayer : public Layer {
 public:
  WrapperLayer() = default;
  explicit WrapperLayer(AnyLayer layer) : layer_(std::move(layer)) {}

  void fields(Fields& f) override;

  const Loss* lossFunction() const override { return layer_ ? layer_->lossFunction() : nullptr; }
  bool labelsEachStep() const override { return layer_ && layer_->labelsEachStep(); }
  std::optional<int64_t> forecastSeason() const override { return layer_ ? layer_->forecastSeason() : std::nullopt; }
  std::optional<Activation> outputActivation() const override {
    return layer_ ? layer_->outputActivation() : std::nullopt;
  }
  std::optional<int64_t> vocabularySize() const override { return layer_ ? layer_->vocabularySize() : std::nullopt; }
  void setVocabularySize(int64_t size) override { layer_->setVocabularySize(size); }
  int64_t minimumBatch() const override { return layer_ ? layer_->minimumBatch() : 1; }

  Layer& inner() { return *layer_; }
  const Layer& inner() const { return *layer_; }

 protected:
  AnyLayer layer_;

 private:
  const Layer* wrapped() const override { return layer_ ? &*layer_ : nullptr; }
};

namespace detail {
struct NoSetters {};
}  // namespace detail

/// Gives the layer `Self` its `clone`, and the chainable setters that suit `Base`.
template <class Self, class Base = Layer>
class LayerOf
    : public Base,
      public std::conditional_t<std::derived_from<Base, TrainableLayer>, SettingsSetters<Self>, detail::NoSetters> {
 public:
  using Base::Base;

  std::unique_ptr<Layer> clone() const override {
    return std::unique_ptr<Layer>(new Self(static_cast<const Self&>(*this)));
  }

  Self& nIn(int64_t size)
    requires std::derived_from<Base, FeedForwardLayer>
  {
    return set(this->nIn_, size);
  }
  Self& nOut(int64_t size)
    requires std::derived_from<Base, FeedForwardLayer>
  {
    return set(this->nOut_, size);
  }
  Self& hasBias(bool value)
    requires std::derived_from<Base, FeedForwardLayer>
  {
    return set(this->hasBias_, value);
  }

 protected:
  /// This is the body of a setter: `Self& stride(int64_t value) { return set(stride_, value); }`
  template <class Member, class Value>
  Self& set(Member& member, Value value) {
    member = std::move(value);
    return static_cast<Self&>(*this);
  }
};

}  // namespace dl4cpp::nn

template <>
struct dl4cpp::Codec<dl4cpp::nn::AnyLayer> {
  static void read(const Node& node, nn::AnyLayer& layer);
  static Node write(const nn::AnyLayer& layer);
  static void validate(const nn::AnyLayer& layer);
  static Node schema();
};
