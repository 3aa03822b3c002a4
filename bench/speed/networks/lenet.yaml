# Convolutions whose 1, 20 and 50 channels fill vectors badly.
model:
  inputs: {features: {type: convolutional, channels: 1, height: 28, width: 28}}
  defaults: {activation: relu}
  layers:
    - {type: conv2d, kernel: 5, n_out: 20}
    - {type: max_pool2d, kernel: 2, stride: 2}
    - {type: conv2d, kernel: 5, n_out: 50}
    - {type: max_pool2d, kernel: 2, stride: 2}
    - {type: dense, n_out: 500}
    - {type: output, n_out: 10, activation: softmax}
train: {updater: adam, batch_size: 64}
