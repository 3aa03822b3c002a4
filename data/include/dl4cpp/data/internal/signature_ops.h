#pragma once

#include "dl4cpp/data/preprocessing.h"

// These say in tensor ops what a Preprocessing does, so that an exported model can do it too.
namespace dl4cpp::data {

/// What a person has for a batch: a column of numbers or of categories, images, or an array.
struct RawInput {
  std::string name;
  nd::DataType dtype;
  nd::Shape shape;  ///< This is of one example, with -1 for a size that varies.
};

/// Throws an UnsupportedError that names all that ops cannot do, such as cutting a text into tokens.
std::vector<RawInput> rawInputsOf(const Preprocessing& preprocessing);

/// Turns a tensor for each raw input into the model's features.
nd::Tensors featuresOf(const Preprocessing& preprocessing, const nd::Tensors& raw);

/// Turns the model's outputs into `prediction`, and `probabilities` or `interval`. With several outputs, each name
/// starts with its output's.
Named<nd::Tensor> answersOf(const Preprocessing& preprocessing, const nd::Tensors& outputs);

}  // namespace dl4cpp::data
