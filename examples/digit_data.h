#pragma once

#include "dl4cpp/nn/nn.h"

/// Opens the shipped 8x8 digits, as rows of 64 pixels from 0 to 1 with one-hot labels.
inline dl4cpp::data::Splits openDigits() {
  using namespace dl4cpp;
  return data::open(
      {.train = std::make_shared<data::CsvSource>("configs/data/digits.csv", std::vector<std::string>{"digit"}),
       .test = std::make_shared<data::SplitSource>(0.2),
       .normalize = {data::Normalize::MinMax}},
      {.batching = {.batchSize = 32, .shuffle = true}});
}

inline dl4cpp::data::DataSet testExamples(const dl4cpp::data::Splits& splits) {
  dl4cpp::nd::Tensors features;
  dl4cpp::nd::Tensors labels;
  for (const auto& batch : *splits.test.batches) {
    features.push_back(batch.features[0]);
    labels.push_back(batch.labels[0]);
  }
  return {dl4cpp::nd::concat(features), dl4cpp::nd::concat(labels)};
}
