# A filter of its own at each of 144 positions.
model:
  inputs: {features: {type: convolutional, channels: 1, height: 28, width: 28}}
  defaults: {activation: relu}
  layers:
    - {type: conv2d, kernel: 3, n_out: 16, mode: same}
    - {type: max_pool2d, kernel: 2, stride: 2}
    - {type: locally_connected2d, kernel: 3, n_out: 32}
    - {type: output, n_out: 10, activation: softmax}
train: {updater: adam, batch_size: 64}
