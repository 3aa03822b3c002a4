# A picture, a category and a number feed one network, which adds the digit to the number or subtracts it.
seed: 1
model:
  layers:
    - {type: conv2d, inputs: [picture], n_out: 16, kernel: 3, activation: relu}
    - {name: digit, type: dense, n_out: 16, activation: relu}
    - {type: merge, inputs: [digit, rest]}
    - {type: ensemble_output, members: 4, hidden: [64, 64], loss: mse}
data:
  train:
    path: data/digit-sums.csv
    label: result
    images: [picture]
    inputs: {picture: [picture], rest: [operation, start]}
  test: {split: 0.2}
  normalize: standardize
train:
  updater: {type: adam, learning_rate: {type: one_cycle, max: 0.01}}
  batch_size: 16
  epochs: 60
